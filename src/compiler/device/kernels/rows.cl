// What every kernel starts with. The work items of a launch are chains by rows: dimension 0 counts
// the chains, so neighbouring items read the same datum at once, and each group has GROUP rows.
// What the chains have for themselves lies in one array of words, with the chains' copies of each
// word side by side. No sum depends on which chains share a launch.

#pragma OPENCL EXTENSION cl_khr_fp64 : enable

#define ARGUMENTS global double* words, const uint chains, local double* common
#define IS_IDLE (get_global_id(0) >= chains)
#define WORD(position) words[(long)(position) * chains + get_global_id(0)]
#define COMMON(position) common[(position) * get_local_size(0) + get_local_id(0)]

// Adds up the totals of a group's items, ROUND of them at a time, each in the order of the items.
// The sum of total k goes to the word `first + k * groups + group`.
static void add_up_group(ARGUMENTS, const double* totals, const int count, const long first) {
  const int item = get_local_id(1);
  for (int done = 0; done < count; done += ROUND) {
    const int now = min(ROUND, count - done);
    // The odd stride keeps the readers below on different banks.
    for (int k = 0; k < now; ++k) COMMON(k * (GROUP + 1) + item) = totals[done + k];
    barrier(CLK_LOCAL_MEM_FENCE);
    if (item < now && !IS_IDLE) {
      double sum = 0;
      for (int other = 0; other < GROUP; ++other) sum += COMMON(item * (GROUP + 1) + other);
      WORD(first + (done + item) * get_num_groups(1) + get_group_id(1)) = sum;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }
}
