"""`python -m nearfit` is `nearfit`."""

from nearfit.server.cli import main

if __name__ == "__main__":
    main(prog_name="nearfit")
