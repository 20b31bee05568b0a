// What matrix_gemm.cpp needs of joint_matrix, as plain sub-group code for a compiler that refuses
// it on the device. A sub-group has 16 work-items, and each holds a column.
#pragma once

#include <sycl/sycl.hpp>

namespace plain_matrix {

enum class use { a, b, accumulator };
enum class layout { row_major };

template <class Group, class T, use, int Rows, int Columns, layout = layout::row_major>
struct joint_matrix {
  static constexpr int rows = Rows;
  float column[Rows];
};

template <class Matrix> void joint_matrix_fill(sycl::sub_group, Matrix &matrix, float value) {
#pragma unroll
  for (float &element : matrix.column) element = value;
}

template <class Matrix, class Pointer>
void joint_matrix_load(sycl::sub_group group, Matrix &matrix, Pointer from, int stride) {
#pragma unroll
  for (int row = 0; row < Matrix::rows; ++row)
    matrix.column[row] = (from + row * stride)[group.get_local_linear_id()];
}

template <class Matrix, class Pointer>
void joint_matrix_store(sycl::sub_group group, const Matrix &matrix, Pointer to, int stride,
                        layout) {
#pragma unroll
  for (int row = 0; row < Matrix::rows; ++row)
    (to + row * stride)[group.get_local_linear_id()] = matrix.column[row];
}

template <class Sum, class A, class B>
void joint_matrix_mad(sycl::sub_group group, Sum &d, const A &a, const B &b, const Sum &c) {
#pragma unroll
  for (int row = 0; row < Sum::rows; ++row) {
    float sum = c.column[row];
#pragma unroll
    for (int k = 0; k < B::rows; ++k)
      sum += sycl::group_broadcast(group, a.column[row], k) * b.column[k];
    d.column[row] = sum;
  }
}

} // namespace plain_matrix
