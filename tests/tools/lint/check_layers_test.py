"""Runs the layer check on small source trees."""

import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

SCRIPT = Path(__file__).resolve().parents[3] / "tools/lint/check_layers.py"
TREE = {
    "tools/cmake/Compiler.cmake": (
        "set(KEEL_HOST_FOLDERS  # (sic)\n framework/input/data framework/runtime/launch)"
    ),
    "framework/core/base/text.h": '#include <string>\n#include "framework/core/base/cycle.h"',
    "framework/core/base/cycle.h": '#include "text.h"',
    "framework/training/engine/engine.h": '#include "framework/training/objective/loss.h"',
    "framework/training/objective/loss.h": "#include <ATen/core/Tensor.h>",
    "losses/shared.h": "",
    "parallel/mesh.h": "",
    "tests/support.h": "",
}


def check(files):
    with tempfile.TemporaryDirectory() as root:
        for name, text in (TREE | files).items():
            path = Path(root, name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
        return subprocess.run([sys.executable, SCRIPT, root], capture_output=True, text=True)


class CheckLayersTest(unittest.TestCase):
    def test_two_headers_may_not_define_one_name(self):
        result = check(
            {"framework/core/base/a.h": "struct Same {};", "losses/b.h": "class Same : Base {"}
        )
        self.assertEqual(result.returncode, 1)
        self.assertIn("Same is also a type in framework/core/base/a.h", result.stdout)

    def assert_allowed(self, source, *headers):
        result = check({source: "".join(f"#include {header}\n" for header in headers)})
        self.assertEqual((result.returncode, result.stdout, result.stderr), (0, "", ""))

    def assert_refused(self, source, *headers):
        """Each header is one breach, reported at its own line."""
        result = check({source: "".join(f"#include {header}\n" for header in headers)})
        places = [line.split(": ")[0] for line in result.stdout.splitlines()]
        self.assertEqual(places, [f"{source}:{i + 1}" for i in range(len(headers))])
        self.assertEqual(result.returncode, 1)
        return result.stdout

    def test_framework_includes_only_itself(self):
        self.assert_allowed(
            "framework/runtime/job/a.cc", '"framework/core/base/text.h"', "<torch/torch.h>"
        )
        self.assert_refused(
            "framework/runtime/job/a.cc",
            '"parallel/mesh.h"',
            '"models/llama.h"',
            '"losses/shared.h"',
            '"trainers/policy.h"',
            '"tools/cli.h"',
        )

    def test_no_include_points_upward_or_between_the_middle_layers(self):
        def headers(*folders):
            return [f'"framework/{folder}/b.h"' for folder in folders]

        source = "framework/compute/kernels/cpu/a.cc"
        self.assert_allowed(source, *headers("core/registry", "compute/simd", "compute/kernels"))
        self.assert_refused(
            source,
            *headers("compute/cuda", "input/data", "output/loggers", "training/architecture"),
        )
        self.assert_refused("framework/core/base/a.cc", *headers("core/config", "input/hub"))
        source = "framework/training/engine/a.cc"
        self.assert_allowed(source, *headers("input/data", "output/html", "training/objective"))
        self.assert_refused(source, *headers("training/planner", "runtime/launch"))

    def test_every_file_of_the_framework_is_in_a_listed_folder(self):
        for source in ("framework/a.h", "framework/core/a.h", "framework/core/new/a.h"):
            result = check({source: ""})
            self.assertEqual(result.returncode, 1)
            self.assertIn(f"{source}: its folder is not in", result.stdout)

    def test_parallel_includes_the_framework(self):
        self.assert_allowed("parallel/a.cu", '"framework/core/base/text.h"', '"parallel/mesh.h"')
        self.assert_refused("parallel/a.cu", '"models/llama.h"', '"losses/shared.h"')

    def test_models_include_only_the_tensor_parallel_layers(self):
        self.assert_allowed(
            "models/a.h",
            '"framework/core/base/text.h"',
            '"models/b.h"',
            '"parallel/tensor/linear.h"',
        )
        self.assert_refused("models/a.h", '"parallel/mesh.h"', '"parallel/tensors.h"')

    def test_losses_include_only_the_contract(self):
        self.assert_allowed(
            "losses/a.cc", '"framework/training/objective/loss.h"', '"losses/shared.h"'
        )
        self.assert_refused(
            "losses/a.cc",
            '"framework/training/objective/terms.h"',
            '"framework/training/objective/loss.hpp"',
            '"parallel/mesh.h"',
        )

    def test_losses_use_only_aten_and_the_standard_library(self):
        self.assert_allowed("losses/a.cc", "<ATen/ATen.h>", "<c10/util/Half.h>", "<string_view>")
        self.assert_refused("losses/a.cc", "<torch/torch.h>", "<absl/status/status.h>", "<mpi.h>")

    def test_trainers_include_the_framework(self):
        self.assert_allowed("trainers/a.cc", '"framework/core/base/text.h"', '"trainers/policy.h"')
        self.assert_refused("trainers/a.cc", '"parallel/mesh.h"', '"losses/shared.h"')

    def test_only_tests_include_tests(self):
        self.assert_allowed("tests/a.cc", '"tests/support.h"', '"tools/cli.h"', '"models/b.h"')
        self.assert_allowed("tools/a.cc", '"tools/cli.h"', '"parallel/mesh.h"')
        for folder in ("framework/core/base", "parallel", "models", "losses", "trainers", "tools"):
            with self.subTest(folder):
                self.assert_refused(f"{folder}/a.cc", '"tests/support.h"')

    def test_other_spellings_are_no_way_round(self):
        self.assert_allowed("losses/a.cc", '"shared.h"', '"../framework/training/objective/loss.h"')
        self.assert_refused(
            "framework/training/engine/a.cc",
            "<parallel/mesh.h>",
            '"../../../parallel/mesh.h"',
            '"./parallel/mesh.h"',
            '"framework/../parallel/mesh.h"',
        )

    def test_spacing_is_no_way_round(self):
        result = check(
            {"framework/runtime/job/a.cc": '// #include "tools/a.h"\n  #  include"tools/b.h" // b'}
        )
        self.assertRegex(result.stdout, r"\Aframework/runtime/job/a.cc:2: .* tools/b.h.*\n\Z")

    def test_host_folders_do_not_include_libtorch(self):
        self.assert_allowed(
            "framework/input/data/a.cc", '"framework/core/base/text.h"', "<absl/log/log.h>"
        )
        self.assert_allowed("framework/compute/device/a.cc", "<ATen/ATen.h>")
        self.assert_refused(
            "framework/input/data/a.cc", "<ATen/ATen.h>", '"c10/util/Half.h"', "<torch/torch.h>"
        )

    def test_host_folders_do_not_reach_libtorch_through_a_header(self):
        report = self.assert_refused(
            "framework/runtime/launch/a.cc", '"../../training/engine/engine.h"'
        )
        self.assertIn(
            "engine/engine.h -> framework/training/objective/loss.h -> ATen/core/Tensor.h",
            report,
        )

    def test_fails_without_the_list_of_host_folders(self):
        result = check({"tools/cmake/Compiler.cmake": ""})
        self.assertEqual(result.returncode, 1)
        self.assertIn("KEEL_HOST_FOLDERS", result.stderr)


if __name__ == "__main__":
    unittest.main()
