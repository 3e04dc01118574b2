// The names of the files in a PEFT adapter's folder.
#pragma once

namespace keel {

inline constexpr const char* kAdapterConfigFile = "adapter_config.json";
inline constexpr const char* kAdapterWeightsFile = "adapter_model.safetensors";
// Only Keel writes and reads this one. It has the digest of the base model's weights.
inline constexpr const char* kAdapterBaseFile = "keel_base_model.json";

}  // namespace keel
