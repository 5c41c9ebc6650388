from relagg.cli import run_program

run_program()
