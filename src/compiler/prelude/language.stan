// What the checker calls when it rewrites `target +=`, truncation and for-each loops.

@passes_nan @linear @sums_rows("v r a m n") @private real sum_all(real x) { return x; }
@private real sum_all(Dense x) { return sum(x); }
@private real sum_all(array[] Any x) {
  real total = 0;
  for (i in 1:extent(x, 1)) total += sum_all(x[i]);
  return total;
}

type OrderedScalar = int | real;

@private int any_below(OrderedScalar x, real bound) { return x < bound; }
@private int any_below(Any x, real bound) {
  int found = 0;
  for (i in 1:extent(x, 1)) found = max(found, any_below(x[i], bound));
  return found;
}

@private int any_above(OrderedScalar x, real bound) { return x > bound; }
@private int any_above(Any x, real bound) {
  int found = 0;
  for (i in 1:extent(x, 1)) found = max(found, any_above(x[i], bound));
  return found;
}

@private auto column_major_element(AnyMatrix A, int k) {
  return A[(k - 1) % extent(A, 1) + 1, (k - 1) %/% extent(A, 1) + 1];
}
