from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=25,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.register_profile("brief", settings.get_profile("seeded"), max_examples=8)  # for sanitizers
settings.load_profile("seeded")


def pytest_ignore_collect(collection_path, config):
    """With -m and one of these, no other file is imported, as its libraries may be absent."""
    suite = config.option.markexpr.partition(" ")[0]
    if suite in ("smoke", "lanes", "numerical", "libraries") and collection_path.match("test_*.py"):
        return f"pytest.mark.{suite}" not in collection_path.read_text("utf-8") or None
    return None
