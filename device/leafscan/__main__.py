from leafscan.cli import main

raise SystemExit(main())
