#include "framework/job/job.h"

#include <absl/strings/str_replace.h>
#include <nlohmann/json.hpp>

#include "framework/engine/workload.h"
#include "framework/job/sizing.h"
#include "framework/loss/declaration_check.h"
#include "framework/tokenizer/files.h"

namespace keel {
namespace {

absl::StatusOr<ModelSource> OpenModel(std::string_view key, const std::string& path,
                                      HubFiles files) {
  const absl::StatusOr<fs::path> folder = FindModelFolder(path, files);
  if (!folder.ok()) return WithContext(folder.status(), key);
  return ModelSource::Open(*folder);
}

// A config that gives sizes may be pointed at a model of those sizes, such as its own result.
absl::Status CheckRestated(const Json& restated, const ModelSource& model) {
  std::map<std::string, Json> actual = {{"name", model.type()}};
  std::vector<std::string> keys = {"path"};
  const Json flat = model.options().flatten();
  for (const auto& [pointer, value] : flat.items()) {
    actual[keys.emplace_back(absl::StrReplaceAll(pointer.substr(1), {{"/", "."}}))] = value;
  }
  for (const auto& [key, value] : restated.items()) {
    if (!actual.contains(key)) {
      return InputError("unknown key ", Quoted("model." + key), DidYouMean(key, keys));
    }
    if (actual[key] != value) {
      return InputError("model.", key, " disagrees with the model at model.path, which has ",
                        actual[key].dump(), "; a saved model's settings cannot be changed here");
    }
  }
  return absl::OkStatus();
}

absl::Status FindModel(Job& job, HubFiles files) {
  const ModelSettings& settings = job.settings.model;
  if (settings.from_sizes) {
    job.model = *settings.from_sizes;
  } else {
    KEEL_ASSIGN_OR_RETURN(job.model, OpenModel("model.path", settings.path, files));
    KEEL_RETURN_IF_ERROR(CheckRestated(*settings.restated, job.model));
  }
  job.notes = job.model.architecture()->notes();
  return absl::OkStatus();
}

absl::Status FindReference(Job& job, HubFiles files) {
  const std::string& path = job.settings.model.reference_path;
  if (!job.settings.engine.loss.uses_frozen_model()) {
    if (!path.empty()) job.notes.emplace_back("the loss has no use for reference.path");
    return absl::OkStatus();
  }
  ModelSource source = job.model;
  if (!path.empty()) {
    KEEL_ASSIGN_OR_RETURN(source, OpenModel("reference.path", path, files));
  } else if (job.settings.engine.loss.needs().teacher) {
    job.notes.emplace_back("without reference.path, the teacher is the model as it starts");
  }
  if (source.is_classifier())
    return InputError("the reference is a reward model, and has no logits");
  job.reference = source.WithHeads(ScalarHead::kNone);
  const int64_t theirs = source.architecture()->shape().vocabulary;
  const int64_t ours = job.model.architecture()->shape().vocabulary;
  if (theirs == ours) return absl::OkStatus();
  return InputError("reference.path has a vocabulary of ", theirs, ", and the model one of ", ours);
}

absl::Status FitHeadsToLoss(Job& job) {
  const LossSum& loss = job.settings.engine.loss;
  if (job.model.is_classifier() && loss.needs().scalar_head != ScalarHead::kAfterToken) {
    return InputError("model.path is a reward model, and has no logits for the loss ",
                      Quoted(loss.name()));
  }
  job.model = job.model.WithHeads(loss.needs().scalar_head);
  if (job.model.has_new_head())
    job.notes.emplace_back("the model has no scalar head, so it gets a new one");
  job.shapes = {job.model.architecture()->shape()};
  if (job.reference) job.shapes.push_back(job.reference->architecture()->shape());
  return absl::OkStatus();
}

absl::Status FindTokenizer(Job& job) {
  job.tokenizer_folder = job.model.folder();
  if (job.settings.data.tokenizer.empty()) {
    // Saving a reward model needs the end token, and rows from the cache load no tokenizer.
    const bool wanted = !job.shapes.front().has_logits && !job.tokenizer_folder.empty() &&
                        Exists(job.tokenizer_folder / "tokenizer.json");
    return wanted ? job.GetTokenizer().status() : absl::OkStatus();
  }
  const auto folder = FindModelFolder(job.settings.data.tokenizer, HubFiles::kTokenizer);
  if (!folder.ok()) return WithContext(folder.status(), "data.tokenizer");
  job.tokenizer_folder = *folder;
  return job.GetTokenizer().status();
}

absl::Status ReadSideFiles(Job& job) {
  const auto read = [&](const fs::path& folder, std::string_view name) -> absl::Status {
    if (folder.empty() || !Exists(folder / name)) return absl::OkStatus();
    KEEL_ASSIGN_OR_RETURN(job.side_files[std::string(name)], ReadFile(folder / name));
    return absl::OkStatus();
  };
  for (const std::string_view name : kTokenizerFiles)
    KEEL_RETURN_IF_ERROR(read(job.tokenizer_folder, name));
  for (const std::string_view name : kUnreadTokenizerFiles)
    KEEL_RETURN_IF_ERROR(read(job.tokenizer_folder, name));
  return read(job.model.folder(), "generation_config.json");
}

absl::Status CheckLengths(const Job& job, const ModelSource& model, std::string_view role) {
  const auto limit = model.architecture()->length_limit();
  if (!limit) return absl::OkStatus();
  const int64_t longest =
      std::max(job.train.examples.longest_sequence(), job.eval.examples.longest_sequence());
  if (longest <= limit->tokens) return absl::OkStatus();
  return InputError("the longest sequence has ", longest, " tokens, but the ", role, " has ",
                    limit->tokens, " as its ", limit->reason,
                    "; set data.max_length = ", limit->tokens);
}

absl::Status LoadExamples(Job& job, Purpose purpose) {
  const DataSettings& data = job.settings.data;
  const Trainer& trainer = *job.settings.loop.trainer;
  const RowRules rules = {.responses = data.ResponseColumns(trainer.responses()),
                          .numbers = job.NumberColumns(),
                          .vocabulary_size = job.model.architecture()->shape().vocabulary,
                          .tokenizer = [&job] { return job.GetTokenizer(); },
                          .tokenizer_folder = job.tokenizer_folder,
                          .fallback_end_token = job.model.end_token()};
  const auto add_notes = [&](const std::vector<std::string>& notes) {
    std::ranges::copy(notes, std::back_inserter(job.notes));
  };
  if (purpose != Purpose::kEvaluate) {
    if (data.train.empty()) return InputError("data.train is missing");
    KEEL_ASSIGN_OR_RETURN(job.train, LoadData(data.train, data, rules));
    add_notes(job.train.notes);
    add_notes(MixNotes(job.train, data));
    add_notes(trainer.Notes(job.train.examples));
  }
  if (data.eval.empty()) {
    if (purpose == Purpose::kEvaluate) return InputError("data.eval is missing");
    if (job.settings.loop.eval_every > 0) job.notes.emplace_back("no data.eval, so no evaluation");
  } else if (purpose != Purpose::kInspect) {
    KEEL_ASSIGN_OR_RETURN(job.eval, LoadData(data.eval, data, rules));
    add_notes(job.eval.notes);
  }
  return absl::OkStatus();
}

// From a few rows, evenly spread, so that the start does not grow with the data.
double ScoredShare(const Dataset& rows) {
  const int64_t count = std::min<int64_t>(rows.size(), 64);
  Workload work;
  for (int64_t i = 0; i < count; ++i) work += Workload::Of(rows[i * rows.size() / count]);
  return static_cast<double>(work.scored_tokens) /
         static_cast<double>(std::max<int64_t>(work.tokens, 1));
}

}  // namespace

absl::StatusOr<Job> Job::Load(Config config, Purpose purpose) {
  Job job;
  KEEL_ASSIGN_OR_RETURN(job.settings, Settings::Read(config));
  job.resolved_config = config.ResolvedToml();
  job.options = config.declarations();
  const bool runs = purpose == Purpose::kTrain || purpose == Purpose::kEvaluate;
  const HubFiles without_weights =
      purpose == Purpose::kPlan ? HubFiles::kConfig : HubFiles::kTokenizer;
  const bool fetches_weights = runs || purpose == Purpose::kPrepare;
  KEEL_RETURN_IF_ERROR(FindModel(job, fetches_weights ? HubFiles::kWeights : without_weights));
  KEEL_RETURN_IF_ERROR(
      FindReference(job, fetches_weights ? HubFiles::kWeights : HubFiles::kConfig));
  KEEL_RETURN_IF_ERROR(FitHeadsToLoss(job));
  if (purpose == Purpose::kPlan) return job;

  if (runs) {
    KEEL_RETURN_IF_ERROR(job.settings.run.device_problem);
    if (const auto note = NoteOnUnusedGpu(); note && job.settings.run.device_name == "auto")
      job.notes.push_back(*note);
    KEEL_RETURN_IF_ERROR(CheckLayoutOf(job.settings, job.shapes));
  }
  if (fetches_weights) {
    KEEL_RETURN_IF_ERROR(job.Open(job.model).status());
    if (job.reference) KEEL_RETURN_IF_ERROR(job.Open(*job.reference).status());
  }

  KEEL_RETURN_IF_ERROR(FindTokenizer(job));
  if (purpose == Purpose::kTrain) KEEL_RETURN_IF_ERROR(ReadSideFiles(job));
  KEEL_RETURN_IF_ERROR(LoadExamples(job, purpose));
  if (purpose != Purpose::kInspect) {
    KEEL_RETURN_IF_ERROR(CheckLengths(job, job.model, "model"));
    if (job.reference) KEEL_RETURN_IF_ERROR(CheckLengths(job, *job.reference, "reference"));
  }
  if (runs) {
    const Dataset& rows = purpose == Purpose::kTrain ? job.train.examples : job.eval.examples;
    KEEL_RETURN_IF_ERROR(
        CheckDeclaration(job.settings.engine.loss, rows, job.shapes.front().vocabulary));
    if (job.settings.parallel.layout.size.pp > 1)
      job.settings.engine.scored_share = ScoredShare(rows);
    KEEL_RETURN_IF_ERROR(SizeForDevice(rows, config, job));
  }
  return job;
}

absl::StatusOr<Engine::ModelInput> Job::Open(const ModelSource& source) const {
  KEEL_ASSIGN_OR_RETURN(WeightSource weights, source.OpenWeights(settings.run.seed));
  return Engine::ModelInput{source.architecture(), std::move(weights)};
}

absl::StatusOr<std::unique_ptr<Engine>> Job::MakeEngine(const ParallelState& state,
                                                        const WeightSource& weights) const {
  Engine::ModelInput trained = {model.architecture(), weights};
  if (!weights) {
    KEEL_ASSIGN_OR_RETURN(trained, Open(model));
  }
  std::optional<Engine::ModelInput> frozen;
  if (reference && keeps_reference()) {
    KEEL_ASSIGN_OR_RETURN(frozen, Open(*reference));
  }
  return Engine::Create(settings.engine, state, trained, frozen);
}

bool Job::keeps_reference() const {
  return reference && (settings.engine.loss.needs().teacher ||
                       !settings.loop.trainer->gives_reference_log_probs());
}

std::vector<NumberColumn> Job::NumberColumns() const {
  std::vector<NumberColumn> columns = settings.engine.loss.needs().columns;
  MergeColumns(settings.loop.trainer->columns(), columns);
  return columns;
}

absl::StatusOr<const Tokenizer*> Job::GetTokenizer() {
  if (tokenizer != nullptr) return tokenizer.get();
  if (tokenizer_folder.empty()) {
    return InputError("rows of text need a tokenizer, and a model made from sizes has none; set ",
                      "data.tokenizer, or give token ids");
  }
  KEEL_ASSIGN_OR_RETURN(tokenizer, Tokenizer::Load(tokenizer_folder));
  return tokenizer.get();
}

BatchOrder Job::Order() const {
  return {train, settings.data, settings.loop.global_batch, settings.run.seed};
}

int64_t Job::steps() const {
  const LoopSettings& loop = settings.loop;
  if (loop.steps > 0) return loop.steps;
  return (loop.epochs * Order().steps_per_epoch() - origin.batch_shift) *
         loop.trainer->steps_per_batch();
}

bool Job::EndsEpoch(int64_t step) const {
  const int64_t repeats = settings.loop.trainer->steps_per_batch();
  return step % repeats == 0 &&
         (step / repeats + origin.batch_shift) % Order().steps_per_epoch() == 0;
}

// A trainer that goes over a round again may ask for a batch from before the order began.
Range Job::DrawsOfBatch(int64_t number) const {
  KEEL_CHECK(number >= 1);
  Range draws = Order().Draws(std::max<int64_t>(number + origin.batch_shift, 1));
  if (draws.contains(origin.first_draw)) draws.begin = origin.first_draw;
  return draws;
}

Batch Job::EvaluationBatch() const {
  const int64_t limit = settings.loop.eval_examples;
  return FirstRows(eval.examples, limit > 0 ? limit : eval.examples.size());
}

bool NeedsDevicePerRank(const Settings& settings) {
  const Device& kind = *settings.engine.device_kind;
  return kind.backend() != "gloo" && settings.parallel.backend_name == kind.backend();
}

bool LacksDevices(const Settings& settings) {
  return NeedsDevicePerRank(settings) &&
         settings.parallel.layout.ranks() > settings.engine.device_kind->Count();
}

absl::Status CheckLayoutOf(const Settings& settings, const std::vector<ModelShape>& shapes) {
  const EngineSettings& engine = settings.engine;
  KEEL_RETURN_IF_ERROR(
      CheckLayout(settings.parallel.layout, {shapes, engine.schedule->chunks_per_stage()}));
  const int64_t layers = c10::sum_integers(engine.chunk_layers);
  if (engine.chunk_layers.empty() || layers == shapes.front().layers) return absl::OkStatus();
  return InputError("parallel.chunk_layers adds up to ", layers, ", and the model has ",
                    Counted(shapes.front().layers, "layer"));
}

}  // namespace keel
