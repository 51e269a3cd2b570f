"""`python -m weft_anthropic`."""

from weft_anthropic._cli.main import main

raise SystemExit(main())
