data {
  int N;
  int K;
  array[N] int<lower=1, upper=K> state;
  vector[N] y;
}
parameters {
  vector[K] alpha;
}
model {
  y ~ normal(alpha[state], 1);
}
