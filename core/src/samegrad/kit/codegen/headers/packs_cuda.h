/* Four elements of a row. Adjacent ones move in one access, unless they are misaligned or the row ends among them. */
template <typename T> struct alignas(sizeof(T) < 4 ? 4 * sizeof(T) : 16) Pack { T at[4]; };

template <typename T> SG_FUNCTION bool is_whole(const T *first, i64 stride, int count) {
    return stride == 1 && count == 4 && (u64)first % alignof(Pack<T>) == 0;
}

template <typename T> SG_FUNCTION Pack<T> load_pack(const T *first, i64 stride, int count) {
    if (is_whole(first, stride, count))
        return *(const Pack<T> *)first;
    Pack<T> pack;
#pragma unroll
    for (int k = 0; k < 4; k++)
        pack.at[k] = first[k < count ? k * stride : 0];
    return pack;
}

template <typename T> SG_FUNCTION void store_pack(T *first, i64 stride, int count, const Pack<T> pack) {
    if (is_whole(first, stride, count)) {
        *(Pack<T> *)first = pack;
        return;
    }
#pragma unroll
    for (int k = 0; k < 4; k++)
        if (k < count)
            first[k * stride] = pack.at[k];
}
