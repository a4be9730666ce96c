#!/usr/bin/env python
from ews_project.cli import main

if __name__ == "__main__":
    main()
