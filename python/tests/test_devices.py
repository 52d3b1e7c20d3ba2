import copy
import pickle
from pathlib import Path
from types import SimpleNamespace

import pytest

from canon import DeviceSpec, merge_device

VECTORS = Path(__file__).parents[2] / "tests" / "data" / "vectors"


def rows(name):
    return [line.split("\t") for line in (VECTORS / name).read_bytes().decode().split("\n")[:-1]]


def merged(scope, device):
    return merge_device(scope)(SimpleNamespace(device=device))


@pytest.mark.parametrize("name, solve", [("device_python.tsv", DeviceSpec.from_string), ("merge_python.tsv", merged)])
def test_tensorflows_answers(name, solve):
    departures = {int(line): answer for file, line, answer in rows("departures.tsv") if file == name}
    for line, (*inputs, expected) in enumerate(rows(name), 1):
        try:
            found = solve(*inputs).to_string()
        except ValueError:
            found = "error"
        assert found == departures.get(line, expected), line


def test_a_spec_is_an_immutable_value():
    spec = DeviceSpec(job="ps", task=0, device_type="gpu", device_index=1)
    assert (spec.job, spec.replica, spec.task, spec.device_type, spec.device_index) == ("ps", None, 0, "GPU", 1)
    assert {spec, DeviceSpec.from_string("/job:ps/task:0/gpu:1"), copy.deepcopy(spec), eval(repr(spec))} == {spec}
    assert str(spec.replace(job=None, task=3)) == "/task:3/device:GPU:1"
    assert spec.make_merged_spec(spec.parse_from_string("cpu:0")).to_string() == "/job:ps/task:0/device:CPU:0"
    assert pickle.loads(pickle.dumps(DeviceSpec(device_index=3))) == DeviceSpec(device_index=3) != DeviceSpec()
    with pytest.raises(AttributeError):
        spec.job = "worker"


def test_bad_input_is_explained():
    with pytest.raises(ValueError, match='offset 0.*did you mean "/device:GPU:0"'):
        DeviceSpec.from_string("cuda:0")
    for fields in {"task": -1}, {"task": 2**70}, {"job": "a/b"}:
        with pytest.raises(ValueError):
            DeviceSpec(**fields)
    with pytest.raises(TypeError):
        DeviceSpec.from_string(3)


def test_there_is_one_merge_function_for_each_spec():
    merger = merge_device("/gpu:0")
    assert merger is merge_device(DeviceSpec(device_type="GPU", device_index=0)) is merge_device(merger)
    assert merger.shortcut_string_merge(SimpleNamespace(device="/task:1")) == "/task:1/device:GPU:0"
    assert merge_device(None).is_null_merge and not merger.is_null_merge
