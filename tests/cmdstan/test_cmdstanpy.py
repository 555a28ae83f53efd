"""Each method through the real cmdstanpy, against a posterior that is known exactly."""

import numpy as np
import pytest
from pytest import approx

MOMENTS = {"mu": (2, 0.5), "rate": (2.5, 5**0.5 / 2), "z[1]": (1, 1), "y_new": (2, 1.25**0.5)}
QUIET = {"seed": 1, "show_progress": False}


def is_right(fit, moments=MOMENTS):
    """To four Monte Carlo errors, from enough draws to show a mistake."""
    summary = fit.summary()
    for name, (mean, sd) in moments.items():
        row = summary.loc[name]
        assert row["ESS_tail"] > 300
        # The error of a standard deviation, for a kurtosis of up to 5.
        sd_error = sd / min(row["ESS_bulk"], row["ESS_tail"]) ** 0.5
        if abs(row["Mean"] - mean) > 4 * row["MCSE"] or abs(row["StdDev"] - sd) > 4 * sd_error:
            return False
    return True


def assert_normal(values, mean, sd, effective=None):
    error = sd / (effective or len(values)) ** 0.5
    assert values.mean() == approx(mean, abs=4 * error)
    assert values.std() == approx(sd, abs=3 * error)


@pytest.fixture(scope="module")
def fit(model, data):
    return model.sample(data, **QUIET)


def test_sample(fit):
    assert fit.draws().shape == (1000, 4, 20)
    assert is_right(fit)
    assert not is_right(fit, {"mu": (2.1, 0.5)})
    assert not is_right(fit, {"mu": (2, 0.6)})
    assert fit.m[:, 1, 2] == approx(fit.mu)
    assert "no problems detected" in fit.diagnose()


def test_chains_differ_but_share_transformed_data_and_repeat(model, data, fit):
    assert len(np.unique(fit.y_new)) == 4000
    assert len(np.unique(fit.seen)) == 1
    assert np.array_equal(model.sample(data, **QUIET).draws(), fit.draws())
    assert not np.isin(model.sample(data, chains=1, seed=2, show_progress=False).mu, fit.mu).any()


def test_summary_has_the_figures_of_the_draws(fit):
    summary = fit.summary(percentiles=(1, 50, 80), sig_figs=12)
    row = summary.loc["rate"]
    assert list(row[["1%", "50%", "80%"]]) == approx(np.percentile(fit.rate, [1, 50, 80]))
    assert row["MAD"] == approx(1.4826 * np.median(abs(fit.rate - np.median(fit.rate))))
    assert list(summary["Mean"][-6:-1]) == [1, 2, 3, 4, 5]


@pytest.mark.parametrize("thin", [1, 3])
def test_thinning_and_saved_warmup(model, data, thin):
    options = {"iter_warmup": 200, "iter_sampling": 1000, "thin": thin, **QUIET}
    fit = model.sample(data, save_warmup=True, **options)
    assert len(fit.draws(inc_warmup=True)) == {1: 200 + 1000, 3: 67 + 334}[thin]
    assert is_right(fit)
    generated = model.generate_quantities(data, fit, seed=1)
    assert generated.m[:, 1, 2] == approx(fit.mu)


def test_dense_metric(model, data):
    fit = model.sample(data, metric="dense_e", **QUIET)
    assert fit.metric_type == "dense_e"
    assert fit.inv_metric.shape == (4, 4, 4)
    assert fit.inv_metric[0, 2:, 2:] == approx(np.array([[1, 0.9], [0.9, 1]]), abs=0.15)
    assert is_right(fit)


def test_unit_metric(model, data):
    fit = model.sample(data, metric="unit_e", **QUIET)
    assert fit.metric_type == "unit_e"
    assert is_right(fit)


@pytest.mark.parametrize("metric", [None, "diag_e", "dense_e"])
def test_a_step_size_and_metric_can_be_reused(model, data, metric, tmp_path):
    first = model.sample(data, metric=metric, chains=1, **QUIET)
    again = model.sample(
        data,
        metric=metric,
        inv_metric=first.inv_metric[0],
        step_size=float(first.step_size[0]),
        adapt_engaged=False,
        iter_warmup=50,
        output_dir=tmp_path,
        **QUIET,
    )
    assert again.method_variables()["stepsize__"] == approx(first.step_size[0])
    last_row = np.atleast_2d(first.inv_metric[0])[-1]
    lines = max(tmp_path.glob("*.csv")).read_text().split("\n#")
    written = [line for line in lines if line.count(", ") == 3][-1].split("\n")[0]
    assert np.array(written.split(","), float) == approx(last_row)
    assert again.divergences.sum() == 0
    assert is_right(again)


HIERARCHY = """
parameters { real mu; real<lower=0> tau; vector[60] z; }
model {
  mu ~ normal(0, 1);
  tau ~ lognormal(0, 0.5);
  z ~ std_normal();
  linspaced_vector(60, -40, 40) ~ normal(mu + 10 * tau * z, 2);
}
"""


def test_a_recentred_run_reports_what_suits_the_declared_coordinates(build, capsys):
    model = build(HIERARCHY)
    first = model.sample(chains=1, show_console=True, **QUIET)
    assert "recentred" in capsys.readouterr().out

    def rerun(step_size):
        plain = {"adapt_engaged": False, "iter_warmup": 0, "iter_sampling": 200, "chains": 1}
        start = first.create_inits(seed=1, chains=1)
        return model.sample(
            inv_metric=first.inv_metric[0], step_size=step_size, inits=start, **plain, **QUIET
        ).method_variables()

    step_size = float(first.step_size[0])
    assert rerun(step_size)["divergent__"].sum() == 0
    assert rerun(step_size)["accept_stat__"].mean() > 0.7
    assert rerun(4 * step_size)["accept_stat__"].mean() < 0.7


def test_without_adaptation_steps_are_plain_leapfrog(build):
    model = build("parameters { real x; } model { x ~ normal(0, 0.1); }")
    plain = {"adapt_engaged": False, "iter_warmup": 0, "inits": 0, "chains": 1, **QUIET}
    for step_size in (0.1, 5):
        sampler = model.sample(step_size=step_size, max_treedepth=1, **plain).method_variables()
        assert set(sampler["n_leapfrog__"].flat) == {1}
        assert (sampler["divergent__"].mean() > 0.5) == (step_size == 5)
    # One leapfrog step of size h on a standard normal is accepted with this probability.
    fit = model.sample(step_size=1.2, inv_metric=np.array([0.01]), max_treedepth=1, **plain)
    accepted = fit.method_variables()["accept_stat__"]
    exact = 1 - 2 / np.pi * np.arctan(1.2**3 / 8)
    assert accepted.mean() == approx(exact, abs=6 * accepted.std() / 1000**0.5)


def test_what_the_draws_cannot_show_reaches_the_user(build, caplog):
    build("parameters { real x; } model { x ~ student_t(0.2, 0, 1); }").sample(chains=1, **QUIET)
    assert "Do not rely on these draws" in caplog.text


def test_adapt_delta_and_max_treedepth(model, data):
    def sampler(**options):
        return model.sample(data, chains=1, metric="diag_e", **options, **QUIET).method_variables()

    careful = sampler(adapt_delta=0.99, max_treedepth=2)
    assert careful["treedepth__"].max() == 2
    assert careful["stepsize__"][0] < 0.8 * sampler()["stepsize__"][0]


def test_adaptation_windows(model, data):
    windows = {"adapt_init_phase": 20, "adapt_metric_window": 30, "adapt_step_size": 40}
    options = {"iter_warmup": 150, "save_warmup": True, "thin": 2, **QUIET}
    fit = model.sample(data, **windows, **options)
    assert len(fit.draws(inc_warmup=True)) == 75 + 500
    assert is_right(fit)
    other = model.sample(data, **windows | {"adapt_init_phase": 30}, **options)
    agree = (fit.draws(inc_warmup=True) == other.draws(inc_warmup=True)).all(axis=(1, 2))
    assert list(np.flatnonzero(agree)) == list(range(10))


def test_sig_figs(model, data):
    mu = model.sample(data, chains=1, sig_figs=3, **QUIET).mu
    assert list(mu) == [float(f"{x:.3g}") for x in model.sample(data, chains=1, **QUIET).mu]


def test_threads_and_paths_with_spaces(threaded, data, tmp_path):
    assert threaded.exe_info()["STAN_THREADS"] == "true"
    output = tmp_path / "my draws"
    fit = threaded.sample(data, chain_ids=5, parallel_chains=2, output_dir=output, seed=1)
    assert list(fit.chain_ids) == [5, 6, 7, 8]
    assert is_right(fit)
    inits = [{"mu": mu} for mu in (-50, 50)]
    still = {"step_size": 1e-9, "max_treedepth": 1, "adapt_engaged": False, "iter_warmup": 0}
    held = threaded.sample(data, chains=2, inits=inits, iter_sampling=1, **still, **QUIET)
    assert held.mu == approx([-50, 50])
    serial = threaded.sample(data, chain_ids=5, parallel_chains=1, **QUIET)
    assert np.array_equal(fit.draws(), serial.draws())
    assert len(list(output.glob("*.csv"))) == 4


def test_fixed_param_holds_each_chain_at_its_init(model, data):
    inits = [{"mu": mu, "rate": 1, "z": [0, 0]} for mu in (10, 20)]
    fit = model.sample(data, chains=2, inits=inits, fixed_param=True, adapt_engaged=False, **QUIET)
    assert list(fit.mu) == [10] * 1000 + [20] * 1000
    assert_normal(fit.y_new - fit.mu, 0, 1)


@pytest.mark.parametrize("options", [{}, {"save_warmup": True, "thin": 2}])
def test_no_parameters(build, options):
    fit = build("generated quantities { real x = normal_rng(3, 2); }").sample(**options, **QUIET)
    assert len(np.unique(fit.x)) == 4000 / options.get("thin", 1)
    assert is_right(fit, {"x": (3, 2)})


@pytest.mark.parametrize("algorithm", [None, "BFGS", "Newton"])
def test_optimize(model, data, algorithm):
    for jacobian, rate in [(False, 2), (True, 2.5)]:
        found = model.optimize(data, algorithm=algorithm, jacobian=jacobian, seed=1)
        assert [found.mu, found.rate, *found.z, found.twice] == approx([2, rate, 1, -1, 4])


def test_optimize_saves_and_limits_its_iterations(model, data):
    options = {"inits": {"mu": 30}, "save_iterations": True, "seed": 1}
    path = model.optimize(data, **options).optimized_iterations_pd
    assert [path["mu"].iloc[0], path["mu"].iloc[-1]] == approx([30, 2])
    assert np.diff(path["lp__"]).min() > -1e-9
    short = model.optimize(data, iter=2, require_converged=False, **options)
    assert list(short.optimized_iterations_pd["mu"]) == list(path["mu"][:3])


def test_optimize_fails_without_a_maximum(build):
    with pytest.raises(RuntimeError, match="Error"):
        build("parameters { real x; } model { target += x; }").optimize(seed=1)


@pytest.mark.parametrize(("algorithm", "sd"), [("meanfield", 0.19**0.5), ("fullrank", 1)])
def test_variational(model, data, algorithm, sd):
    fit = model.variational(data, algorithm=algorithm, seed=1)
    assert fit.variational_params_dict["z[2]"] == approx(-1, abs=1e-3)
    assert_normal(fit.stan_variable("z", mean=False)[:, 1], -1, sd)


def test_variational_says_when_it_is_cut_short(model, data):
    with pytest.raises(RuntimeError, match="may not have converged"):
        model.variational(data, iter=1, seed=1)


def test_pathfinder(model, data):
    fit = model.pathfinder(data, draws=500, seed=1)
    assert len(fit.mu) == 500
    assert_normal(fit.mu, 2, 0.5, effective=250)
    assert is_right(model.sample(data, inits=fit.create_inits(seed=1), **QUIET))


def test_pathfinder_starts_each_path_at_its_init(build):
    model = build("parameters { real x; } model { target += -square(abs(x) - 20) / 2; }")
    inits = [{"x": -23}, {"x": 23}]
    fit = model.pathfinder(
        inits=inits, num_paths=2, num_single_draws=50, psis_resample=False, seed=1
    )
    paths = fit.draws()[:, fit.column_names.index("path__")]
    assert sorted(paths) == [1] * 50 + [2] * 50
    assert np.array_equal(fit.x > 0, paths == 2)


@pytest.mark.parametrize(("jacobian", "shape"), [(True, 5), (False, 4)])
def test_laplace(model, data, jacobian, shape):
    fit = model.laplace_sample(data, jacobian=jacobian, draws=20_000, seed=1)
    assert_normal(np.log(fit.rate), np.log(shape / 2), shape**-0.5)
    assert_normal(fit.z.sum(axis=1), 0, 3.8**0.5)


def test_generate_quantities(model, data, fit):
    generated = model.generate_quantities(data, fit, seed=1)
    assert generated.column_names[:3] == ("y_new", "seen", "m[1,1]")
    noise = generated.y_new - fit.mu
    assert_normal(noise, 0, 1)
    assert abs(np.corrcoef(noise[:1000], noise[1000:2000])[0, 1]) < 4 / 1000**0.5


def test_log_prob(model, data):
    at = {"mu": 1, "rate": 3, "z": [1, -1]}
    full, bare = (model.log_prob(at, data, jacobian=j).iloc[0] for j in (True, False))
    assert dict(full[1:]) == approx({"g_mu": 4, "g_rate": -1, "g_z.1": 0, "g_z.2": 0})
    constants = -3 * np.log(2 * np.pi) - np.log(0.19) / 2 + np.log(32 / 24)
    assert bare["lp__"] == approx(-7 + 4 * np.log(3) - 6 + constants)
    assert full["lp__"] == approx(bare["lp__"] + np.log(3))


def test_diagnose(model, data):
    table = model.diagnose(inits={"mu": 1}, data=data)
    assert list(table.iloc[0][["value", "model", "finite_diff"]]) == approx([1, 4, 4])
    with pytest.raises(RuntimeError):
        model.diagnose(data=data, epsilon=0.5)


def test_includes_are_carried(build, tmp_path):
    included = tmp_path / "centre.stan"
    included.write_text("real centre() { return 7; }")
    model = build(
        "functions {\n#include centre.stan\n} parameters { real x; } "
        "model { x ~ normal(centre(), 1); }",
        stanc_options={"include-paths": [str(tmp_path)], "O1": True},
    )
    assert model.src_info()["included_files"] == [str(included)]
    included.unlink()
    assert model.optimize().x == approx(7)


def test_mistakes_reach_the_user(build, model, data):
    with pytest.raises(ValueError, match=r"model\.stan:1:9: .*'y'"):
        build("model { y ~ normal(0, 1); }")
    with pytest.raises(ValueError, match="STAN_MPI"):
        build("model {}", cpp_options={"STAN_MPI": True})
    with pytest.raises(RuntimeError, match="no variable named y"):
        model.sample({"N": 4}, **QUIET)
    with pytest.raises(RuntimeError, match="cannot honour diagnostic_file"):
        model.sample(data, save_diagnostics=True, **QUIET)
