"""`recalld install` and `uninstall`: connect an agent client by editing its settings."""
