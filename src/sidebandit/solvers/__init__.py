"""Linear and integer programs on HiGHS."""
