// What the program loads when it is one of several ranks, so that it needs no MPI otherwise.

#include "mixwell/mpi.hpp"

// Null if this MPI does not allow threads.
extern "C" mixwell::Communicator* mixwell_join_job() {
  int granted = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &granted);
  return granted < MPI_THREAD_SERIALIZED ? nullptr : new mixwell::MpiCommunicator();
}

extern "C" void mixwell_leave_job(mixwell::Communicator* job) {
  delete job;
  MPI_Finalize();
}
