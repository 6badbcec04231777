import sys

from discofloc_ros.tools.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
