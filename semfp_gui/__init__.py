"""The desktop window. It presents the jobs in `semfp` and holds no logic of its own."""

# Before Qt: PySide6 inspects each module that is imported after it, which can break pydantic's.
import pydantic.fields  # noqa: F401
