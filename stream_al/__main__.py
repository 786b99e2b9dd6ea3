from stream_al.cli import main

raise SystemExit(main())
