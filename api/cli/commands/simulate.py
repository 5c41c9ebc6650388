"""`relagg simulate`."""

from argparse import Namespace
from pathlib import Path

from relagg.cli.output_paths import check_writable
from relagg.cli.parser import INTEGER_FACTORS, PROBABILITY_FACTORS
from relagg.instances.datasets.simulators import run_simulator
from relagg.instances.load import parse_factors
from relagg.instances.writers.simulation import write_simulation
from relagg.instances.writers.tabular import check_suffix


def run_command(args: Namespace) -> None:
    name, _, factors_text = args.simulator.partition(":")
    factors = parse_factors(factors_text)
    for factor in (*INTEGER_FACTORS, *PROBABILITY_FACTORS):
        if (value := getattr(args, factor)) is not None:
            factors[factor] = value
    output_path = args.out or Path(f"{name}.csv")
    check_writable(output_path)
    check_suffix(output_path)
    data = run_simulator(name, **factors)
    write_simulation(data, output_path, on_write=lambda path: print(f"Wrote {path}"))
