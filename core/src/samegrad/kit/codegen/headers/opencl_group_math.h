/* A driver's tanh may stop one step short of 1, where its derivative must be 0. */
SG_FUNCTION f32 sg_tanh_f32(f32 x) { return fabs(x) > 9.02f ? copysign(1.0f, x) : tanh(x); }
