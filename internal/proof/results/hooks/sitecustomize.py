"""Every Python process of a check loads this. It has unittest report each test to nightherd."""
import os
import sys

EVENTS = "/run/test-results/events"
# The kernel writes this much to a pipe in one piece.
MAX_LINE_BYTES = 4096


def report(name: str, suite: str, status: str, output: str) -> None:
    import json

    event = {"name": name[:250], "suite": suite[:80], "status": status, "output": output[-3000:]}
    while event["output"] and len(json.dumps(event)) >= MAX_LINE_BYTES:
        event["output"] = event["output"][len(event["output"]) // 2 + 1:]
    with open(EVENTS, "ab", buffering=0) as events:
        events.write(json.dumps(event).encode() + b"\n")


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


def hook_runner(runner: type) -> None:
    """Listens to the outermost run only, since a test may run other tests that are meant to fail."""
    make_result, run = runner._makeResult, runner.run
    running = []

    def counting_run(self: object, test: object) -> object:
        running.append(self)
        try:
            return run(self, test)
        finally:
            running.pop()

    def make_reporting_result(self: object) -> object:
        result = make_result(self)
        if len(running) == 1 and "PYTEST_CURRENT_TEST" not in os.environ:
            listen(result, "addSuccess", "passed")
            for method in ("addSkip", "addExpectedFailure"):
                listen(result, method, "skipped")
            for method in ("addFailure", "addError", "addSubTest", "addUnexpectedSuccess"):
                listen(result, method, "failed")
        return result

    runner.run = counting_run
    runner._makeResult = make_reporting_result


class UnittestFinder:
    """Waits until unittest is imported, so that other programs do not pay for importing it."""

    def find_spec(self, name: str, path: "list | None" = None, target: object = None) -> object:
        if name != "unittest.runner":
            return None
        from importlib.machinery import PathFinder

        sys.meta_path.remove(self)
        spec = PathFinder.find_spec(name, path)
        execute = spec.loader.exec_module

        def execute_and_hook(module: object) -> None:
            execute(module)
            hook_runner(module.TextTestRunner)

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


if not any(type(finder).__name__ == "UnittestFinder" for finder in sys.meta_path):
    sys.meta_path.insert(0, UnittestFinder())
if __name__ == "sitecustomize":
    run_hidden_sitecustomize()
