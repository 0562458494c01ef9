"""Only in a package do fixtures of the scope `package` end with its last test."""
