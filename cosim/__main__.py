from cosim.cli import main

main(prog_name="cosim")
