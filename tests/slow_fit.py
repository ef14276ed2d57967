"""A fit that is still running whenever a test looks. Cancel or kill it: it takes minutes."""

from tests.api import ASYNC, ok


def draw_wave(api):
    population = {"kind": "additive", "function": "sine", "p": 8}
    api.theory("sample", population=population, n=50_000, dataset="wave")


def try_slow_fit(api, headers=ASYNC):
    return api.try_fit("slow", "wave", "y", "network", headers, units=2000, ridge=0)


def running_slow_fit(api):
    draw_wave(api)
    return api.job_in({"running"}, ok(try_slow_fit(api), 202))
