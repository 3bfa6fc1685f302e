"""What every service shares. Hooks and the bridge import parts of it, so this file imports nothing."""
