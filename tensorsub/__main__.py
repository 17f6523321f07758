"""``python -m tensorsub``."""

from tensorsub.cli import main

if __name__ == "__main__":
    main()
