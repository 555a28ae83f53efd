# Where MPI is installed: the module that the program loads under mpirun.
set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI QUIET COMPONENTS CXX)
if(NOT MPI_FOUND)
  return()
endif()

add_library(mixwell_mpi MODULE src/apps/mpi/module.cpp)
set_target_properties(mixwell_mpi PROPERTIES OUTPUT_NAME mixwell-mpi PREFIX "" ${final_library_path})
target_include_directories(mixwell_mpi PRIVATE include)
target_link_libraries(mixwell_mpi PRIVATE MPI::MPI_CXX)
add_dependencies(mixwell mixwell_mpi)

include(GNUInstallDirs)
install(TARGETS mixwell_mpi DESTINATION ${CMAKE_INSTALL_LIBDIR}/mixwell)
file(RELATIVE_PATH to_module ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR}/mixwell)
set_target_properties(mixwell PROPERTIES INSTALL_RPATH "${own_folder};${own_folder}/${to_module}")
