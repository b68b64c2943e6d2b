"""Reshapes the C that CasADi generates, so that it compiles and runs faster. No result changes."""

import re

import casadi
from casadi import SX

_PIECE = 400
_MAX_UNROLLED = 600
_GENERAL = "casadi_qr(rp->sp_iter,", "casadi_qr_solve(v, nrhs, tr, rp->sp_iter_v,"
_RARE = re.compile(
    r"^(/\* (?:(?:fwd|adj)\d+_)*"
    r"(?:(?:(?:fwd|adj)\d+_){2}dae|jumpF|transition|unpack|settle|round|jump|newton):[^\n]*\n)static int",
    re.MULTILINE,
)
_UNOPTIMISED = """#if defined(__clang__)
#define RARELY_CALLED __attribute__((optnone, noinline))
#else
#define RARELY_CALLED __attribute__((optimize("O0", "fp-contract=off")))
#endif
"""


def tuned(source: str) -> str:
    """What runs only at events is most of the code, and is not worth optimising."""
    source = _RARE.sub(r"\1RARELY_CALLED static int", peek_at_indicators(unroll_factorisation(source)))
    source = _EXTREME.sub(_inlined, source)
    return _UNOPTIMISED + split_long_functions(source)


def with_known_sizes(source: str) -> str:
    """Write the integrator's sizes into its loops, which can then be unrolled, if it has only one set."""
    found = {
        name: re.findall(rf"^  \w+\.{name} = (\d+);", source, re.M)
        for name in ("nx1", "nz1", "nq1", "np1", "nu1", "n_stages", "nfwd", "nadj")
    }
    if found["nfwd"] != ["0"] or any(len(values) != 1 for values in found.values()):
        return source
    sizes = {name: int(values[0]) for name, values in found.items()}
    sizes |= {name[:2]: sizes[name] for name in ("nx1", "nz1", "nq1")}
    sizes |= {f"nr{kind}": sizes[f"n{kind}1"] * sizes["nadj"] for kind in "xzqpu"}
    sizes["ny"] = sizes["nx"] + sizes["nz"] + sizes["nq"]
    sizes["nr"] = sizes["ny"] * sizes["nadj"]
    return re.sub(rf"(?<![\w>])p->({'|'.join(sizes)})\b(?! = )", lambda match: str(sizes[match[1]]), source)


_LOOPS = re.compile(
    r"^(?:void|int) casadi_(?:axpy|copy|clear|rank1|mv|mv_dense|"
    r"ivp_(?:stage_argument|add_vjp|clear_vjp|jac_mv|back_step_begin|tape_push|tape_pop|error_norm)|"
    r"rosenbrock_(?:stage_rhs|solve|solve_trans|iter_solve|factorize|accum_jac_adj|backward))\(",
    re.MULTILINE,
)


def with_quick_loops(source: str) -> str:
    """Optimise the integrator's own loops fully, in a source that is too long for that as a whole."""
    quick = '#ifndef __clang__\n__attribute__((optimize("O3", "fp-contract=off")))\n#endif\n'
    return _LOOPS.sub(lambda match: quick + "static inline " + match[0], source)


_EXTREME = re.compile(
    r"^casadi_real casadi_f(max|min)\(casadi_real x, casadi_real y\) \{\n.*?^\}", re.M | re.S
)


def _inlined(match: re.Match) -> str:
    """fmax or fmin without the call into the maths library."""
    better = "x > y" if match[1] == "max" else "x < y"
    head = f"static inline __attribute__((always_inline)) casadi_real casadi_f{match[1]}"
    return f"{head}(casadi_real x, casadi_real y) {{ return y != y ? x : {better} ? x : y; }}"


_SEARCH = """    casadi_clear(d->e_mask, p->ne);
    if (!d->e_valid) return casadi_ivp_event_eval(d, d->t0, IVP_EV_START);
"""
_PEEK = """    if (d->t == d->t_stop && !d->ev_restart) return casadi_ivp_event_eval(d, d->t, 99);
    goto search;
  case 99:
    any = d->fail;
    for (i = 0; i < p->ne; ++i) any |= d->em[i] < 0;
    if (!any) {
      d->e_valid = 0;
      return casadi_ivp_event_done(d, IVP_SUCCESS);
    }
  search:
"""
_RATES = re.compile(
    r"(case IVP_EVAL_ZERO:\n(?: *s(?:arg|res)\[.*\n)+(?:.*\n){4})( *sarg\[5\] = (\w+(?:\.|->))res;)"
)


def peek_at_indicators(source: str) -> str:
    """On an interval's last step, search for an event only if an indicator is negative at its end.

    Otherwise each interval costs the indicators and their rates at both ends, which is more than its step.
    """
    if source.count(_SEARCH) != 1:
        return source
    return _RATES.sub(r"\1if (\3ev_phase == 99) break;\n\2", source.replace(_SEARCH, _PEEK + _SEARCH))


def unroll_factorisation(source: str) -> str:
    """Replace the stiff method's general sparse QR, half of its time, by the same steps written out."""
    arrays = []
    for name in ("sp_iter", "sp_iter_v", "sp_iter_r", "iter_prinv", "iter_pc"):
        uses = set(re.findall(rf"^  \w+\.{name} = (casadi_s\d+);", source, re.MULTILINE))
        found = len(uses) == 1 and re.search(rf"casadi_int {uses.pop()}\[\d+\] =\s*\{{([^}}]*)\}}", source)
        if not found:
            return source
        arrays.append([int(number) for number in found[1].split(",")])
    pattern, v_pattern, r_pattern = map(casadi.Sparsity.compressed, arrays[:3])
    if v_pattern.nnz() + r_pattern.nnz() > _MAX_UNROLLED or not all(map(source.count, _GENERAL)):
        return source
    matrix, right = SX.sym("a", pattern), SX.sym("b", pattern.size1())
    v, r, beta, rows, columns = casadi.qr_sparse(matrix, True)
    if [v.sparsity(), r.sparsity(), list(rows), list(columns)] != [v_pattern, r_pattern, *arrays[3:]]:
        return source
    factors = [SX.sym("v", v.sparsity()), SX.sym("r", r.sparsity()), SX.sym("beta", beta.numel())]
    solutions = [
        casadi.qr_solve(right, factors[0], factors[1], factors[2], rows, columns, tr) for tr in (False, True)
    ]
    code = _as_c("unrolled_qr", [matrix], [v, r, beta])
    code += "".join(_as_c(f"unrolled_solve{k}", [right, *factors], [x]) for k, x in enumerate(solutions))
    factorise = """{
    const casadi_real* arg[] = {r->iter};
    casadi_real* res[] = {r->iter_v, r->iter_r, r->iter_beta};
    unrolled_qr(arg, res);
  }
  if (0) """
    solve = """for (; nrhs > 0; --nrhs, v += rp->sp_iter[0]) {
    const casadi_real* arg[] = {r->qr_w, r->iter_v, r->iter_r, r->iter_beta};
    casadi_copy(v, rp->sp_iter[0], r->qr_w);
    if (tr) unrolled_solve1(arg, &v); else unrolled_solve0(arg, &v);
  }
  if (0) """
    for general, replacement in zip(_GENERAL, (factorise, solve), strict=True):
        source = source.replace(general, replacement + general)
    return source.replace("int casadi_rosenbrock_factorize(", code + "int casadi_rosenbrock_factorize(", 1)


def _as_c(name: str, inputs: list[SX], outputs: list[SX]) -> str:
    """The body that CasADi generates, as a function whose arguments are all there."""
    generator = casadi.CodeGenerator(name, {"verbose": False})
    generator.add(casadi.Function(name, inputs, outputs))
    body = (
        generator.dump().partition("static int casadi_f0(")[2].partition("{")[2].partition("  return 0;")[0]
    )
    body = re.sub(r"arg\[\d+\]\? (arg\[\d+\]\[\d+\]) : 0|if \(res\[\d+\]!=0\) ", r"\1", body)
    body = re.sub(r"casadi_sq\((\w+)\)", r"(\1*\1)", body)
    return f"static void {name}(const casadi_real** arg, casadi_real** res) {{{body}}}\n"


_STRAIGHT = re.compile(
    r"^(static int (casadi_f\d+)\([^\n]*\) \{\n)(?:  casadi_real a[^;]*;\n)++"
    rf"((?:  [^\n]*;\n){{{8 * _PIECE},}}?)  return 0;\n\}}\n",
    re.MULTILINE,
)


def split_long_functions(source: str) -> str:
    """Cut long straight-line functions into pieces, since compile time grows faster than their length."""

    def pieces(match: re.Match) -> str:
        head, name, body = match.groups()
        if "casadi_f" in re.sub(r"casadi_f(abs|min|max)", "", body):
            return match[0]
        lines = re.sub(r"\ba(\d+)\b", lambda m: f"w[{int(m[1])}]", body).splitlines(keepends=True)
        parts = ["".join(lines[k : k + _PIECE]) for k in range(0, len(lines), _PIECE)]
        signature = "(const casadi_real** arg, casadi_real** res, casadi_real* __restrict w)"
        helpers = "".join(
            f"static __attribute__((noinline)) void {name}_{k}{signature} {{\n{part}}}\n"
            for k, part in enumerate(parts)
        )
        calls = "".join(f"  {name}_{k}(arg, res, w);\n" for k in range(len(parts)))
        return f"{helpers}{head}{calls}  return 0;\n}}\n"

    return _STRAIGHT.sub(pieces, source)
