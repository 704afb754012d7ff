        /* Where the row starts in both arrays. What is left of its number counts the slices. */
        i64 $slice = row, in_$first = 0, in_$second = 0;
        for (int axis = g.rank - 1; axis >= 0; axis--) {
            const i64 at = peel(&$slice, g.shape[axis]);
            in_$first += at * g.${first}_strides[axis];
            in_$second += at * g.${second}_strides[axis];
        }
