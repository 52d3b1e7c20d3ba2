"""Runs the oneDNN example briefly. Usage: test_example.py PROGRAM"""
import collections
import json
import pathlib
import re
import subprocess
import sys
import tempfile
import unittest

PROGRAM = pathlib.Path(sys.argv.pop(1)).resolve()


class Example(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = pathlib.Path(folder.name)

    def run_example(self, *options):
        # Canon alone, since oneDNN's own cache must not be tiny among several workers, as the README says.
        short = ["--workload", "mixed", "--cache", "canon", "--requests", "200", "--workers", "4", "--room", "8"]
        return self.run_once(*short, *options)

    def run_once(self, *options):
        return subprocess.run([PROGRAM, "--rounds", "1", *options], cwd=self.folder, capture_output=True, text=True)

    def builds_in(self, done):
        self.assertEqual(done.returncode, 0, done.stderr)
        return [int(line.split()[-3]) for line in done.stdout.splitlines() if "(" in line]

    def assert_fails(self, status, message, *options):
        done = self.run_example(*options)
        self.assertEqual(done.returncode, status, done.stderr)
        self.assertIn(message, done.stderr)

    def test_every_cache_serves_mixed_requests(self):
        builds = self.builds_in(self.run_once("--workload", "mixed-roomy", "--requests", "100"))
        self.assertEqual(len(builds), 4)
        self.assertGreater(min(builds), 0)

    def test_only_canon_keeps_part_of_a_loop(self):
        ours, *others = self.builds_in(self.run_once("--workload", "loop-80", "--requests", "5"))
        self.assertEqual(others, [5 * 80] * 3)
        self.assertLess(ours, 80 + 4 * 24)

    def test_the_table_the_trace_and_the_metrics_agree(self):
        builds = self.builds_in(self.run_example())

        lines = (self.folder / "onednn-metrics.prom").read_text().splitlines()
        metrics = dict(line.split() for line in lines if not line.startswith("#"))
        typed = {line.split()[2] for line in lines if line.startswith("# TYPE")}
        self.assertEqual({re.sub("{.*}$", "", name) for name in metrics}, typed)
        self.assertEqual(int(metrics["canon_builds_total"]), builds[0])
        self.assertEqual(int(metrics['canon_model_bytes{model="1"}']), 0)

        events = json.loads((self.folder / "onednn-trace.json").read_text())["traceEvents"]
        counts = collections.Counter((event["name"], *event.get("args", {}).values())[::2] for event in events)
        self.assertEqual(counts["build", "success"], builds[0])
        dropped = counts["drop", "evicted"] + counts["drop", "unloaded"]
        self.assertEqual(dropped + int(metrics["canon_entries"]), builds[0])
        # A kernel that is evicted while held, and then taken back, counts as an eviction but is not destroyed.
        self.assertLessEqual(counts["drop", "evicted"], int(metrics['canon_drops_total{cause="evicted"}']))
        self.assertGreater(counts["drop", "evicted"], 0)
        begun, ended = ({event["id"]: event["ts"] for event in events if event["ph"] == phase} for phase in "be")
        self.assertEqual(begun.keys(), ended.keys())
        self.assertTrue(all(begun[span] <= ended[span] for span in begun))

    def test_a_wrong_kernel_is_noticed(self):
        self.assert_fails(1, "wrong results", "--plant", "short-key")

    def test_a_broken_bound_is_noticed(self):
        self.assert_fails(1, "the bound was broken", "--plant", "no-reservation")

    def test_bad_options_are_refused(self):
        self.assert_fails(2, "--workers takes a number", "--workers", "0")
        self.assert_fails(1, "cannot write missing/trace", "--requests", "2", "--trace", "missing/trace")


if __name__ == "__main__":
    unittest.main()
