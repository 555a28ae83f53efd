// The Gauss-Legendre rule on the unit interval, for CDFs that have no closed form.

@private int legendre_size() { return 30; }
@private real legendre_node(real index);
@private real legendre_weight(real index);
