"""`python -m featpick` is the `featpick` command."""

from featpick.cli import main

raise SystemExit(main())
