// Order statistics.

type Sortable = vector | row_vector | array[] int | array[] real;

// The positions of the elements in ascending order; equal ones keep theirs.
@private void ascending_order_kernel(vector x, vector order);

array[] int sort_indices_asc(Sequence x) {
  vector[size(x)] order;
  ascending_order_kernel(to_vector(x), order);
  return build array[size(x)](i: truncate_to_int(order[i]));
}
array[] int sort_indices_desc(Sequence x) { return sort_indices_asc(-to_vector(x)); }

@private void require_sortable(Sequence x) {
  for (i in 1:size(x)) require(x[i] == x[i], "element ", i, " is not a number");
}

<V: Sortable> V sort_asc(V x) {
  auto v = x;
  require_sortable(v);
  return v[sort_indices_asc(v)];
}
<V: Sortable> V sort_desc(V x) { return reverse(sort_asc(x)); }

int rank(Sequence x, int position) {
  // Stored, since a second evaluation of the pivot could round below the first.
  auto v = x;
  real pivot = v[position];
  int smaller = 0;
  for (i in 1:size(v)) smaller += v[i] < pivot;
  return smaller;
}

// Definition 7 of Hyndman and Fan (1996), as in R and NumPy.
@private real quantile_of_sorted(vector sorted, real p) {
  require(p >= 0 && p <= 1, "the probability is ", p, ", but must be between 0 and 1");
  real position = 1 + (size(sorted) - 1) * p;
  int below = truncate_to_int(position);
  real fraction = position - below;
  return fraction == 0 ? sorted[below] : (1 - fraction) * sorted[below] + fraction
      * sorted[below + 1];
}

array[] real quantile(Sequence x, array[] real p) {
  auto sorted = sort_asc(to_vector(x));
  return build array[size(x) == 0 ? 0 : size(p)](i: quantile_of_sorted(sorted, p[i]));
}
real quantile(Sequence x, real p) {
  insist_not_empty(size(x));
  return quantile(x, {p})[1];
}
