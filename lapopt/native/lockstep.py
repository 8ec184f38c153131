"""C source that runs a long CasADi function on many rows in lockstep, from a table of its steps.

A compiler takes a quarter of a minute for 50 000 steps of straight-line code, and the result
overflows the instruction cache. The table compiles at once, and each step serves a vector of rows.
"""

import casadi as ca

_ON_VECTORS = {
    ca.OP_ADD: "a + b",
    ca.OP_SUB: "a - b",
    ca.OP_MUL: "a * b",
    ca.OP_DIV: "a / b",
    ca.OP_NEG: "-a",
    ca.OP_SQ: "a * a",
    ca.OP_TWICE: "a + a",
    ca.OP_INV: "1.0 / a",
}
_UNARY = "sqrt sin cos tan asin acos atan sinh cosh tanh exp log fabs"
_ON_NUMBERS = {
    **{getattr(ca, f"OP_{name.upper()}"): f"{name}(a)" for name in _UNARY.split()},
    **{
        getattr(ca, f"OP_{x.upper()}"): f"{x}(a, b)"
        for x in ("pow", "atan2", "hypot", "fmin", "fmax")
    },
    ca.OP_CONSTPOW: "pow(a, b)",
    ca.OP_SIGN: "a < 0 ? -1 : a > 0 ? 1 : a",
    ca.OP_LT: "a < b",
    ca.OP_LE: "a <= b",
    ca.OP_EQ: "a == b",
    ca.OP_NOT: "!a",
    ca.OP_IF_ELSE_ZERO: "a ? b : 0",
}
_SOURCE = """
#include <math.h>
#include <stdint.h>
#include <stdlib.h>
enum {{ LANES = 32, WIDTH = {width}, SLOTS = {slots} }};
typedef struct {{ int op, to, a, b; }} Step;
static const Step steps[] = {{ {steps} }};
static const double constants[] = {{ {constants} }};
static const long long sparsity[] = {{ {sparsity} }};

#define ON_NUMBERS(result) for (int k = 0; k < rows; ++k) {{ \\
  double a = slots[step->a][k], b = slots[step->b][k]; slots[step->to][k] = result; }} break;
#define ON_VECTORS(result) _Pragma("GCC unroll 16") \\
  for (int k = 0; k < LANES * 8 / BYTES; ++k) {{ \\
  Vector a = ((Vector*)slots[step->a])[k], b = ((Vector*)slots[step->b])[k]; \\
  ((Vector*)slots[step->to])[k] = result; }} break;
#define RUN(name, bytes) static void name(double (*slots)[LANES], long long first, int rows, \\
    const double** in, const long long* strides, double* out) {{ \\
  enum {{ BYTES = bytes }}; \\
  typedef double Vector __attribute__((vector_size(bytes), may_alias)); \\
  for (const Step* next = steps; next < steps + sizeof steps / sizeof *steps; ++next) {{ \\
    const Step copy = *next, *step = &copy; \\
    switch (step->op) {{ \\
      case {input}: for (int k = 0; k < LANES; ++k) slots[step->to][k] = \\
        in[step->a][(first + (k < rows ? k : 0)) * strides[step->a] + step->b]; break; \\
      case {constant}: for (int k = 0; k < LANES; ++k) \\
        slots[step->to][k] = constants[step->a]; break; \\
      case {output}: for (int k = 0; k < rows; ++k) \\
        out[(first + k) * WIDTH + step->to] = slots[step->a][k]; break; \\
      {cases} }} }} }}

RUN(run_plain, 16)
#if defined(__x86_64__) && defined(__linux__) && !defined(__clang__)
__attribute__((target("avx2"))) RUN(run_avx2, 32)
__attribute__((target("avx512f"))) RUN(run_avx512, 64)
#define BEST (__builtin_cpu_supports("avx512f") ? run_avx512 : \\
  __builtin_cpu_supports("avx2") ? run_avx2 : run_plain)
#else
#define BEST run_plain
#endif

EXPORT void batch(long long rows, const double** in, const long long* strides, double* out) {{
  char* memory = calloc(SLOTS + 1, sizeof(double[LANES]));
  if (!memory) {{
    for (long long k = 0; k < rows * WIDTH; ++k) out[k] = NAN;
    return;
  }}
  void* slots = memory + 64 - (uintptr_t)memory % 64;
  for (long long first = 0; first < rows; first += LANES)
    BEST(slots, first, rows - first < LANES ? rows - first : LANES, in, strides, out);
  free(memory);
}}
EXPORT int batch_width(void) {{ return WIDTH; }}
EXPORT const long long* batch_sparsity(void) {{ return sparsity; }}
"""


def lockstep_source(function: ca.Function) -> str | None:
    """The library of a `BatchFunction`. None if the function has a step that is not known here."""
    constants = ["0"]
    steps = [_step(function, k, constants) for k in range(function.n_instructions())]
    if None in steps:
        return None
    cases = [f"case {op}: ON_VECTORS({result})" for op, result in _ON_VECTORS.items()]
    cases += [f"case {op}: ON_NUMBERS(({result}))" for op, result in _ON_NUMBERS.items()]
    return _SOURCE.format(
        width=function.nnz_out(0),
        slots=function.sz_w(),
        steps=",".join(map(str, steps)),
        constants=",".join(constants).replace("inf", "INFINITY").replace("nan", "NAN"),
        sparsity=",".join(map(str, function.sparsity_out(0).compress())),
        input=ca.OP_INPUT,
        constant=ca.OP_CONST,
        output=ca.OP_OUTPUT,
        cases=" ".join(cases),
    )


def _step(function: ca.Function, index: int, constants: list[str]) -> str | None:
    """{operation, result's slot, first operand, second operand}."""
    op, operands = function.instruction_id(index), function.instruction_input(index)
    if op == ca.OP_CONST:
        operands = [len(constants)]
        constants.append(function.instruction_constant(index).hex())
    elif op not in _ON_VECTORS and op not in _ON_NUMBERS and op not in (ca.OP_INPUT, ca.OP_OUTPUT):
        return None
    return f"{{{op},{function.instruction_output(index)[-1]},{operands[0]},{operands[-1]}}}"
