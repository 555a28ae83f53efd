// Stan's ways to share a sum between threads. The compiler shares any large loop, so here they are
// plain calls and loops.

@transparent @sums_slices
<T> real reduce_sum(function real(array[] T, data int, data int, ...shared) f, array[] T x,
                    int grainsize, ...shared) {
  require(grainsize > 0, "the grain size is ", grainsize, ", but must be positive");
  return size(x) == 0 ? 0.0 : f(x, 1, size(x), ...shared);
}

@transparent @sums_slices
<T> real reduce_sum_static(function real(array[] T, data int, data int, ...shared) f, array[] T x,
                           int grainsize, ...shared) {
  return reduce_sum(f, x, grainsize, ...shared);
}

// The results may differ in size, so a first pass asks only for that.
@transparent vector map_rect(function vector(vector, vector, data array[] real, data array[] int) f,
                vector phi, array[] vector theta, data array[,] real x_r, data array[,] int x_i) {
  int jobs = size(theta);
  insist(size(x_r) == jobs && size(x_i) == jobs, "there are parameters for ", jobs,
         " jobs, reals for ", size(x_r), " and ints for ", size(x_i));
  array[jobs + 1] int before;
  before[1] = 0;
  for (j in 1:jobs) before[j + 1] = before[j] + rows(f(phi, theta[j], x_r[j], x_i[j]));
  vector[before[jobs + 1]] result;
  for (j in 1:jobs) result[before[j] + 1:before[j + 1]] = f(phi, theta[j], x_r[j], x_i[j]);
  return result;
}
