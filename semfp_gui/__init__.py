"""The desktop window. It presents the jobs in `semfp` and holds no logic of its own."""
