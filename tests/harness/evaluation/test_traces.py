from relagg.harness.evaluation.traces import downsample_trace


def test_downsample_trace_keeps_first_best_and_last_entries():
    trace = [(1 + i / 1000, min(i, 777) if i > 2 else None, 5000 - i) for i in range(1000)]
    downsampled = downsample_trace(trace)
    assert len(downsampled) < 30
    assert {3, 777, 999} <= {5000 - bound for *_, bound in downsampled}
