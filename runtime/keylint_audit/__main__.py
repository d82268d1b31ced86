"""`python -m keylint_audit`, which is `keylint-audit`."""

import sys

from keylint_audit.command import main

sys.exit(main())
