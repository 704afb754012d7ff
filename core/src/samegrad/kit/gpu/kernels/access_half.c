/* Read a float16, and add a total to one. */
$function f32 load_u16(i64 at, $global const u16 *from)
{
    return sg_f32_from_f16(from[at]);
}

/* The total is rounded before it is added, as it would be if it had been stored first. */
$function void add_to_u16(i64 at, $global u16 *to, f32 total)
{
    to[at] = sg_f16_from_f32(sg_f32_from_f16(to[at]) + sg_f32_from_f16(sg_f16_from_f32(total)));
}
