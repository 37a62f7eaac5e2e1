"""Where secrets live: the OS keyring, or a passphrase-encrypted vault."""
