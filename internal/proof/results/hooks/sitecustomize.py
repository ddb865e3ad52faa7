"""Every Python process of a check loads this. It has unittest and pytest report each test to nightherd."""
import os
import posix  # Tests often replace open and the functions of os, and hardly ever these.
import sys

EVENTS = "/run/test-results/events"
# The kernel writes this much to a pipe in one piece.
MAX_LINE_BYTES = 4096
# This variable is set while tests run. A test may run other tests that are meant to fail, and those do not count.
RUNNING = "NIGHTHERD_TESTS_RUNNING"
# These options make pytest report where this file is not loaded. They would displace the project's own report.
JUNIT_OPTIONS = "--junitxml=/run/test-results/junit.xml -o junit_family=xunit1"


def encode(event: dict) -> bytes:
    from json import JSONEncoder

    return JSONEncoder().encode(event).encode() + b"\n"


def send(event: dict) -> None:
    pipe = posix.open(EVENTS, posix.O_WRONLY)
    posix.write(pipe, encode(event))
    posix.close(pipe)


def report(name: str, suite: str, status: str, output: str) -> None:
    event = {"name": name[:400], "suite": suite[:200], "status": status, "output": output[-3000:]}
    while event["output"] and len(encode(event)) > MAX_LINE_BYTES:
        event["output"] = event["output"][len(event["output"]) // 2 + 1:]
    send(event)


def check_assertions() -> None:
    """Reports an assertion of unittest's that the code under test has made unable to fail."""
    if "unittest" not in sys.modules:
        return
    false_claims = {
        "assertEqual": (0, 1), "assertNotEqual": (0, 0), "assertAlmostEqual": (0, 1), "assertTrue": (False,),
        "assertFalse": (True,), "assertIs": (0, 1), "assertIsNone": (0,), "assertIn": (0, []),
        "assertRaises": (KeyError, int), "fail": (),
    }
    case = sys.modules["unittest"].TestCase()
    for method, arguments in false_claims.items():
        try:
            getattr(case, method)(*arguments)
        except Exception:
            continue
        send({"disabled": "unittest's " + method})


def report_test(test: object, status: str, error: "tuple | None") -> None:
    import traceback

    output = "".join(traceback.format_exception(*error)) if error else ""
    test = getattr(test, "test_case", test)  # A subtest counts as its test.
    stand_in = type(test).__name__
    if stand_in == "_FailedTest":  # The module could not be imported.
        report("", test._testMethodName, "failed", output)
        return
    if stand_in in ("_ErrorHolder", "ModuleSkipped"):  # The set-up of a class or a module has ended its tests.
        if status == "failed":
            report("", test.id().split("(")[-1].rstrip(")"), "failed", output)
        return
    name = test.id()
    module = type(test).__module__
    if module == "__main__":  # Several files may each be run as a script.
        module = os.path.splitext(os.path.basename(sys.argv[0]))[0]
        name = name.replace("__main__", module, 1)
    report(name, module, status, output)


def listen(result: object, method: str, status: str) -> None:
    original = getattr(result, method)

    def reporting(test: object, *details: object) -> None:
        error = details[-1] if details and isinstance(details[-1], tuple) else None
        if method != "addSubTest" or error:
            report_test(test, status, error)
        original(test, *details)

    setattr(result, method, reporting)


def hook_unittest(module: object) -> None:
    runner = module.TextTestRunner
    run = runner.run

    def reporting_run(self: object, test: object) -> object:
        if RUNNING in os.environ:
            return run(self, test)
        make_result = self._makeResult

        def make_reporting_result() -> object:
            result = make_result()
            listen(result, "addSuccess", "passed")
            for method in ("addSkip", "addExpectedFailure"):
                listen(result, method, "skipped")
            for method in ("addFailure", "addError", "addSubTest", "addUnexpectedSuccess"):
                listen(result, method, "failed")
            return result

        self._makeResult = make_reporting_result
        os.environ[RUNNING] = "1"
        try:
            return run(self, test)
        finally:
            os.environ.pop(RUNNING, None)
            check_assertions()

    runner.run = reporting_run


def report_pytest_phase(phase: object, name: str) -> None:
    """Reports how collecting a file has ended, or the set-up, the call or the teardown of a test."""
    suite = phase.nodeid.split("::")[0]
    is_subtest = hasattr(phase, "context")
    if phase.failed:
        report(name, suite, "failed", "\n".join([phase.longreprtext, phase.capstdout, phase.capstderr]))
    elif name and not is_subtest and (phase.skipped or phase.passed and phase.when == "call"):
        report(name, suite, phase.outcome, "")


class PytestReporter:
    def pytest_collectreport(self, report: object) -> None:
        report_pytest_phase(report, "")

    def pytest_runtest_logreport(self, report: object) -> None:
        report_pytest_phase(report, report.nodeid)

    def pytest_unconfigure(self) -> None:
        os.environ.pop(RUNNING, None)
        check_assertions()


def hook_pytest(module: object) -> None:
    def pytest_configure(config: object) -> None:
        if RUNNING not in os.environ:
            os.environ[RUNNING] = "1"
            config.pluginmanager.register(PytestReporter())

    plugin = type(sys)("nightherd_pytest")
    plugin.pytest_configure = pytest_configure
    sys.modules[plugin.__name__] = plugin
    module.default_plugins += (plugin.__name__,)
    os.environ["PYTEST_ADDOPTS"] = os.environ.get("PYTEST_ADDOPTS", "").replace(JUNIT_OPTIONS, "")


class RunnerFinder:
    """Waits until a test runner is imported, so that other programs do not pay for importing it."""

    def find_spec(self, name: str, path: "list | None" = None, target: object = None) -> object:
        hook = {"unittest.runner": hook_unittest, "_pytest.config": hook_pytest}.get(name)
        if not hook:
            return None
        from importlib.machinery import PathFinder

        spec = PathFinder.find_spec(name, path)
        if not spec:
            return None
        execute = spec.loader.exec_module

        def execute_and_hook(module: object) -> None:
            execute(module)
            if module.__name__ == name:  # The modules of a zip file share their loader.
                hook(module)

        spec.loader.exec_module = execute_and_hook
        return spec


def run_hidden_sitecustomize() -> None:
    """Runs the installation's own sitecustomize, which this file has taken the place of."""
    from importlib.machinery import PathFinder
    from importlib.util import module_from_spec

    others = [folder for folder in sys.path if folder != os.path.dirname(__file__)]
    spec = PathFinder.find_spec("sitecustomize", others)
    if spec:
        spec.loader.exec_module(module_from_spec(spec))


if not any(type(finder).__name__ == "RunnerFinder" for finder in sys.meta_path):
    sys.meta_path.insert(0, RunnerFinder())
if __name__ == "sitecustomize":
    run_hidden_sitecustomize()
