// What the compiler itself provides. Every other function is written in terms of these.

type Vec = vector | row_vector;
type Sequence = vector | row_vector | array[] real;
type Reals = real | vector | row_vector | array[] real;
type Ints = int | array[] int;

// The size along one index, counted from 1 and given as a literal.
@measures @private int extent(Any x, int index);

// `value`, whose derivative with respect to each x is taken to be the matching dx.
@private real with_partials(real value, real x, real dx);
@private real with_partials(real value, real x, real dx, real y, real dy);
@private real with_partials(real value, real x, real dx, real y, real dy, real z, real dz);

// Evaluates both sides and has no branch, unlike `? :`.
@private real choose_real(int condition, real if_true, real if_false);

// 1 if the value of x is known while compiling, as most sizes are.
@private int is_constant(real x);

// 1 if A is a whole data matrix, so nearly all zeros that a dense product would waste its time.
@private int is_sparse_data(matrix A);

// Integer results outside 32 bits, and division by zero, end the run.
@passes_nan @linear int add(int a, int b);
@passes_nan @linear int subtract(int a, int b);
@passes_nan @bilinear @sums_rows("rv rm") @keeps_rows("v. m. rs sv sr sm")
int multiply(int a, int b);
@passes_nan @quotient @keeps_rows("vs rs ms sv sr sm") int divide(int a, int b);
int modulus(int a, int b);
@passes_nan @linear @keeps_rows("v r m a n") int minus(int a);
int min(int a, int b);
@mixes int max(int a, int b);
@private int truncate_to_int(real x);

@elementwise(algebra) real add(real a, real b);
@elementwise(algebra) real subtract(real a, real b);
@elementwise(algebra) real minus(real a);
real multiply(real a, real b);
real divide(real a, real b);

int logical_eq(int a, int b);
int logical_neq(int a, int b);
int logical_lt(int a, int b);
int logical_lte(int a, int b);
int logical_gt(int a, int b);
int logical_gte(int a, int b);
int logical_negation(int a);
int logical_eq(real a, real b);
int logical_neq(real a, real b);
int logical_lt(real a, real b);
int logical_lte(real a, real b);
int logical_gt(real a, real b);
int logical_gte(real a, real b);

@elementwise complex to_complex(real re, real im);
@elementwise real get_real(complex z);
@elementwise real get_imag(complex z);

real positive_infinity();
real not_a_number();

@folds @elementwise real abs(real x);
@elementwise real square(real x);
@keeps_sign @elementwise real sqrt(real x);
@elementwise real cbrt(real x);
@elementwise real exp(real x);
@elementwise real expm1(real x);
@elementwise real log(real x);
@elementwise real log1p(real x);
@elementwise real sin(real x);
@elementwise real cos(real x);
@elementwise real tan(real x);
@elementwise real asin(real x);
@elementwise real acos(real x);
@elementwise real atan(real x);
@elementwise real sinh(real x);
@elementwise real cosh(real x);
@elementwise real tanh(real x);
@elementwise real asinh(real x);
@elementwise real acosh(real x);
@elementwise real atanh(real x);
@elementwise real erf(real x);
@elementwise real erfc(real x);
@elementwise real lgamma(real x);
@elementwise real digamma(real x);
@elementwise real trigamma(real x);
@elementwise real floor(real x);
@elementwise real ceil(real x);
@elementwise real round(real x);
@elementwise real trunc(real x);
@elementwise real inv_logit(real x);
@elementwise real log1p_exp(real x);
@elementwise real pow(real base, real exponent);
@elementwise real atan2(real y, real x);
@mixes @elementwise real log_sum_exp(real a, real b);
@elementwise real fmin(real a, real b);
@mixes @elementwise real fmax(real a, real b);
// a * log(b), and zero where a is zero.
@private real times_log(real a, real b);
