/* The OpenMP API: that of 5.2, and a few names of 6.0.
   Types and constants are laid out as libgomp's are, since host code links to it. */
#ifndef __FERRY_OMP_H
#define __FERRY_OMP_H

typedef struct omp_lock_t {
  unsigned int __state;
} omp_lock_t;

typedef struct omp_nest_lock_t {
  unsigned int __state;
  int __depth;
  void *__owner;
} omp_nest_lock_t;

typedef enum omp_sched_t {
  omp_sched_static = 1,
  omp_sched_dynamic = 2,
  omp_sched_guided = 3,
  omp_sched_auto = 4,
  omp_sched_monotonic = 0x80000000U
} omp_sched_t;

typedef enum omp_proc_bind_t {
  omp_proc_bind_false = 0,
  omp_proc_bind_true = 1,
  omp_proc_bind_primary = 2,
  omp_proc_bind_master = 2,
  omp_proc_bind_close = 3,
  omp_proc_bind_spread = 4
} omp_proc_bind_t;

typedef enum omp_sync_hint_t {
  omp_sync_hint_none = 0,
  omp_sync_hint_uncontended = 1,
  omp_sync_hint_contended = 2,
  omp_sync_hint_nonspeculative = 4,
  omp_sync_hint_speculative = 8,
  omp_lock_hint_none = 0,
  omp_lock_hint_uncontended = 1,
  omp_lock_hint_contended = 2,
  omp_lock_hint_nonspeculative = 4,
  omp_lock_hint_speculative = 8
} omp_sync_hint_t;

typedef omp_sync_hint_t omp_lock_hint_t;

typedef unsigned long omp_uintptr_t;

/* The last enumerator makes the type as wide as a pointer. */
typedef enum omp_allocator_handle_t {
  omp_null_allocator = 0,
  omp_default_mem_alloc = 1,
  omp_large_cap_mem_alloc = 2,
  omp_const_mem_alloc = 3,
  omp_high_bw_mem_alloc = 4,
  omp_low_lat_mem_alloc = 5,
  omp_cgroup_mem_alloc = 6,
  omp_pteam_mem_alloc = 7,
  omp_thread_mem_alloc = 8,
  __omp_allocator_handle_max = 0xffffffffffffffffUL
} omp_allocator_handle_t;

typedef enum omp_memspace_handle_t {
  omp_default_mem_space = 0,
  omp_large_cap_mem_space = 1,
  omp_const_mem_space = 2,
  omp_high_bw_mem_space = 3,
  omp_low_lat_mem_space = 4,
  __omp_memspace_handle_max = 0xffffffffffffffffUL
} omp_memspace_handle_t;

typedef enum omp_alloctrait_key_t {
  omp_atk_sync_hint = 1,
  omp_atk_alignment,
  omp_atk_access,
  omp_atk_pool_size,
  omp_atk_fallback,
  omp_atk_fb_data,
  omp_atk_pinned,
  omp_atk_partition,
  omp_atk_pin_device,
  omp_atk_preferred_device,
  omp_atk_target_access = 12
} omp_alloctrait_key_t;

typedef enum omp_alloctrait_value_t {
  omp_atv_false = 0,
  omp_atv_true,
  omp_atv_contended = 3,
  omp_atv_uncontended,
  omp_atv_serialized,
  omp_atv_sequential = 5,
  omp_atv_private,
  omp_atv_all,
  omp_atv_thread,
  omp_atv_pteam,
  omp_atv_cgroup,
  omp_atv_default_mem_fb,
  omp_atv_null_fb,
  omp_atv_abort_fb,
  omp_atv_allocator_fb,
  omp_atv_environment,
  omp_atv_nearest,
  omp_atv_blocked,
  omp_atv_interleaved,
  omp_atv_single = 20,
  omp_atv_multiple,
  omp_atv_default = 0xffffffffffffffffUL
} omp_alloctrait_value_t;

typedef struct omp_alloctrait_t {
  omp_alloctrait_key_t key;
  omp_uintptr_t value;
} omp_alloctrait_t;

#ifdef __FERRY_OMP_H_FOR_GCC
/* In a file that is handed to GCC, `detach` needs an enumeration. */
typedef enum omp_event_handle_t { __omp_event_handle_max = 0xffffffffffffffffUL } omp_event_handle_t;
#else
typedef omp_uintptr_t omp_event_handle_t;
#endif

typedef enum omp_impex_t { omp_not_impex, omp_import, omp_export, omp_impex } omp_impex_t;

typedef enum omp_pause_resource_t { omp_pause_soft = 1, omp_pause_hard = 2 } omp_pause_resource_t;

typedef enum omp_control_tool_t {
  omp_control_tool_start = 1,
  omp_control_tool_pause,
  omp_control_tool_flush,
  omp_control_tool_end
} omp_control_tool_t;

typedef enum omp_control_tool_result_t {
  omp_control_tool_notool = -2,
  omp_control_tool_nocallback,
  omp_control_tool_success,
  omp_control_tool_ignored
} omp_control_tool_result_t;

typedef struct omp_depend_t {
  void *__words[2];
} omp_depend_t;

typedef long omp_intptr_t;
typedef struct __omp_interop *omp_interop_t;
#define omp_interop_none ((omp_interop_t)0)

typedef enum omp_interop_fr_t {
  omp_ifr_cuda = 1,
  omp_ifr_cuda_driver,
  omp_ifr_opencl,
  omp_ifr_sycl,
  omp_ifr_hip,
  omp_ifr_level_zero,
  omp_ifr_hsa,
  omp_ifr_last
} omp_interop_fr_t;

typedef enum omp_interop_property_t {
  omp_ipr_fr_id = -1,
  omp_ipr_fr_name = -2,
  omp_ipr_vendor = -3,
  omp_ipr_vendor_name = -4,
  omp_ipr_device_num = -5,
  omp_ipr_platform = -6,
  omp_ipr_device = -7,
  omp_ipr_device_context = -8,
  omp_ipr_targetsync = -9,
  omp_ipr_first = -9
} omp_interop_property_t;

/* The routines below store one through an `int *` in OpenMP 5, and through its own type in 6.0. */
typedef int omp_interop_rc_t;
enum {
  omp_irc_no_value = 1,
  omp_irc_success = 0,
  omp_irc_empty = -1,
  omp_irc_out_of_range = -2,
  omp_irc_type_int = -3,
  omp_irc_type_ptr = -4,
  omp_irc_type_str = -5,
  omp_irc_other = -6
};

/* Threads and teams */
void omp_set_num_threads(int __count);
int omp_get_num_threads(void);
int omp_get_max_threads(void);
int omp_get_thread_num(void);
int omp_get_thread_limit(void);
int omp_get_num_procs(void);
int omp_in_parallel(void);
void omp_set_dynamic(int __enabled);
int omp_get_dynamic(void);
int omp_get_cancellation(void);
void omp_set_nested(int __enabled);
int omp_get_nested(void);
void omp_set_schedule(omp_sched_t __kind, int __chunk_size);
void omp_get_schedule(omp_sched_t *__kind, int *__chunk_size);
void omp_set_max_active_levels(int __levels);
int omp_get_max_active_levels(void);
int omp_get_supported_active_levels(void);
int omp_get_level(void);
int omp_get_active_level(void);
int omp_get_ancestor_thread_num(int __level);
int omp_get_team_size(int __level);
int omp_get_num_teams(void);
int omp_get_team_num(void);
void omp_set_num_teams(int __count);
int omp_get_max_teams(void);
void omp_set_teams_thread_limit(int __count);
int omp_get_teams_thread_limit(void);
void omp_display_env(int __verbose);

/* Tasks */
int omp_in_explicit_task(void);
int omp_in_final(void);
int omp_is_free_agent(void);
int omp_ancestor_is_free_agent(int __level);
void omp_fulfill_event(omp_event_handle_t);
int omp_get_max_task_priority(void);

/* Affinity */
omp_proc_bind_t omp_get_proc_bind(void);
int omp_get_num_places(void);
int omp_get_place_num_procs(int __place);
void omp_get_place_proc_ids(int __place, int *__ids);
int omp_get_place_num(void);
int omp_get_partition_num_places(void);
void omp_get_partition_place_nums(int *__places);
void omp_set_affinity_format(const char *__format);
unsigned long omp_get_affinity_format(char *__buffer, unsigned long __size);
void omp_display_affinity(const char *__format);
unsigned long omp_capture_affinity(char *__buffer, unsigned long __size, const char *__format);

/* Locks */
void omp_init_lock(omp_lock_t *__lock);
void omp_init_lock_with_hint(omp_lock_t *__lock, omp_sync_hint_t __hint);
void omp_destroy_lock(omp_lock_t *__lock);
void omp_set_lock(omp_lock_t *__lock);
void omp_unset_lock(omp_lock_t *__lock);
int omp_test_lock(omp_lock_t *__lock);
void omp_init_nest_lock(omp_nest_lock_t *__lock);
void omp_init_nest_lock_with_hint(omp_nest_lock_t *__lock, omp_sync_hint_t __hint);
void omp_destroy_nest_lock(omp_nest_lock_t *__lock);
void omp_set_nest_lock(omp_nest_lock_t *__lock);
void omp_unset_nest_lock(omp_nest_lock_t *__lock);
int omp_test_nest_lock(omp_nest_lock_t *__lock);

/* Resources and tools */
int omp_pause_resource(omp_pause_resource_t __kind, int __device);
int omp_pause_resource_all(omp_pause_resource_t __kind);
int omp_control_tool(int __command, int __modifier, void *__argument);

/* Time */
double omp_get_wtime(void);
double omp_get_wtick(void);

/* Devices */
enum { omp_initial_device = -1, omp_invalid_device = -4 };
void omp_set_default_device(int __device);
int omp_get_default_device(void);
int omp_get_num_devices(void);
int omp_get_device_num(void);
int omp_get_initial_device(void);
int omp_is_initial_device(void);

/* Allocators */
omp_allocator_handle_t omp_init_allocator(omp_memspace_handle_t __space, int __trait_count,
                                          const omp_alloctrait_t __traits[]);
void omp_destroy_allocator(omp_allocator_handle_t __allocator);
void omp_set_default_allocator(omp_allocator_handle_t __allocator);
omp_allocator_handle_t omp_get_default_allocator(void);
void *omp_alloc(unsigned long __size, omp_allocator_handle_t __allocator);
void *omp_aligned_alloc(unsigned long __alignment, unsigned long __size, omp_allocator_handle_t __allocator);
void *omp_calloc(unsigned long __count, unsigned long __size, omp_allocator_handle_t __allocator);
void *omp_aligned_calloc(unsigned long __alignment, unsigned long __count, unsigned long __size,
                         omp_allocator_handle_t __allocator);
void *omp_realloc(void *__ptr, unsigned long __size, omp_allocator_handle_t __allocator,
                  omp_allocator_handle_t __free_allocator);
void omp_free(void *__ptr, omp_allocator_handle_t __allocator);

/* Device memory. Sizes are size_t, which this header does not declare. */
void *omp_target_alloc(unsigned long __size, int __device);
void omp_target_free(void *__device_ptr, int __device);
int omp_target_is_present(const void *__ptr, int __device);
int omp_target_is_accessible(const void *__ptr, unsigned long __size, int __device);
void *omp_get_mapped_ptr(const void *__ptr, int __device);
int omp_target_memcpy(void *__dst, const void *__src, unsigned long __length,
                      unsigned long __dst_offset, unsigned long __src_offset,
                      int __dst_device, int __src_device);
int omp_target_memcpy_rect(void *__dst, const void *__src, unsigned long __element_size,
                           int __num_dims, const unsigned long *__volume,
                           const unsigned long *__dst_offsets, const unsigned long *__src_offsets,
                           const unsigned long *__dst_dimensions,
                           const unsigned long *__src_dimensions,
                           int __dst_device, int __src_device);
int omp_target_memcpy_async(void *__dst, const void *__src, unsigned long __length,
                            unsigned long __dst_offset, unsigned long __src_offset,
                            int __dst_device, int __src_device, int __depobj_count,
                            omp_depend_t *__depobj_list);
int omp_target_memcpy_rect_async(void *__dst, const void *__src, unsigned long __element_size,
                                 int __num_dims, const unsigned long *__volume,
                                 const unsigned long *__dst_offsets,
                                 const unsigned long *__src_offsets,
                                 const unsigned long *__dst_dimensions,
                                 const unsigned long *__src_dimensions, int __dst_device,
                                 int __src_device, int __depobj_count, omp_depend_t *__depobj_list);
void *omp_target_memset(void *__ptr, int __value, unsigned long __count, int __device);
int omp_target_associate_ptr(const void *__host_ptr, const void *__device_ptr,
                             unsigned long __size, unsigned long __device_offset, int __device);
int omp_target_disassociate_ptr(const void *__ptr, int __device);

/* Foreign runtimes */
int omp_get_num_interop_properties(omp_interop_t __interop);
omp_intptr_t omp_get_interop_int(omp_interop_t __interop, omp_interop_property_t __property, int *__code);
void *omp_get_interop_ptr(omp_interop_t __interop, omp_interop_property_t __property, int *__code);
const char *omp_get_interop_str(omp_interop_t __interop, omp_interop_property_t __property, int *__code);
const char *omp_get_interop_name(omp_interop_t __interop, omp_interop_property_t __property);
const char *omp_get_interop_type_desc(omp_interop_t __interop, omp_interop_property_t __property);
const char *omp_get_interop_rc_desc(omp_interop_t __interop, omp_interop_rc_t __code);

#endif
