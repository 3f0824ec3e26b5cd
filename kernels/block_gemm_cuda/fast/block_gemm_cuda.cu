// The kernel is the last step of `matrix_multiplication`'s ladder, which starts from tiles like `ref`'s. It takes no
// longer than the copies, and product_pipeline.cuh runs it beside them.
#include "product_pipeline.cuh"
#include "tiled_product.cu"

static_assert(kPanelStep % kTile == 0);

std::vector<float> BlockGemmCUDA(const std::vector<float>& a, const std::vector<float>& b, int n) {
    return multiply_in_panels(a, b, n, [n](const float* a, const float* b, float* c, int rows, cudaStream_t stream) {
        launch_product(a, b, c, rows, n, n, stream);
    });
}
