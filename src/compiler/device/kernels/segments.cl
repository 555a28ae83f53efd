// A team of neighbouring items adds up one segment of terms, in an order that the host has planned.
// Each item has a device::Share, and `order` holds the positions of the terms.
kernel void add_segments(ARGUMENTS, global const uint4* restrict shares,
                         global const uint* restrict order) {
  const uint4 share = shares[get_global_id(1)];
  const uint first = share.x, end = IS_IDLE ? 0 : share.y, target = share.z;
  const uint team = share.w & 0xffff, adds = share.w >> 16;
  const uint item = get_local_id(1), rank = item & (team - 1);
  double sum = 0;
  for (uint k = first; k < end; k += team) sum += WORD(order[k]);
  COMMON(item) = sum;
  for (uint step = GROUP / 2; step > 0; step /= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (step < team && rank < step) COMMON(item) += COMMON(item + step);
  }
  if (rank == 0 && first < end) WORD(target) = (adds ? WORD(target) : 0) + COMMON(item);
}
