import pytest

pytest.register_assert_rewrite("program", "sparse", "traced")
