from qcassay.cli.main import main

main(prog_name="qcassay")
