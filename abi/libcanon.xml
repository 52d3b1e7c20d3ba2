<abi-corpus version='2.1' soname='libcanon.so.1'>
  <elf-function-symbols>
    <elf-symbol name='canon_context_allocator_name' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes' />
    <elf-symbol name='canon_context_create' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes' />
    <elf-symbol name='canon_context_destroy' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes' />
    <elf-symbol name='canon_context_trim' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes' />
    <elf-symbol name='canon_intern' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes' />
    <elf-symbol name='canon_map_acquire' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes' />
    <elf-symbol name='canon_map_compare_swap' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes' />
    <elf-symbol name='canon_map_count' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes' />
    <elf-symbol name='canon_map_create' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes' />
    <elf-symbol name='canon_map_destroy' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes' />
    <elf-symbol name='canon_map_each' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes' />
    <elf-symbol name='canon_map_get' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes' />
    <elf-symbol name='canon_map_insert' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes' />
    <elf-symbol name='canon_map_put' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes' />
    <elf-symbol name='canon_map_remove' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes' />
    <elf-symbol name='canon_map_trim' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes' />
    <elf-symbol name='canon_ref_duplicate' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes' />
    <elf-symbol name='canon_ref_release' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes' />
    <elf-symbol name='canon_ref_value' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes' />
    <elf-symbol name='canon_status_text' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes' />
    <elf-symbol name='canon_string_bytes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes' />
    <elf-symbol name='canon_string_count' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes' />
    <elf-symbol name='canon_string_find' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes' />
    <elf-symbol name='canon_string_release' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes' />
    <elf-symbol name='canon_string_retain' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes' />
    <elf-symbol name='canon_text' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes' />
    <elf-symbol name='canon_token_new' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes' />
    <elf-symbol name='canon_version' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes' />
  </elf-function-symbols>
  <abi-instr address-size='64' language='LANG_C11'>
    <pointer-type-def type-id='0c86f59e' size-in-bits='64' id='0053b519' />
    <typedef-decl name='canon_map' type-id='d43bb971' id='0c86f59e' />
    <typedef-decl name='canon_allocator' type-id='d02435d2' id='0fa380dd' />
    <pointer-type-def type-id='8359a27b' size-in-bits='64' id='1d71903a' />
    <pointer-type-def type-id='ef09b006' size-in-bits='64' id='25b36430' />
    <typedef-decl name='canon_map_visitor' type-id='6c08d897' id='2eea0003' />
    <pointer-type-def type-id='ee7777e0' size-in-bits='64' id='301192fe' />
    <class-decl name='canon_bytes' size-in-bits='128' is-struct='yes' visibility='default' id='3410c6c4'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='data' type-id='80f4b756' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='size' type-id='b59d7dce' visibility='default' />
      </data-member>
    </class-decl>
    <class-decl name='canon_ref' is-struct='yes' visibility='default' is-declaration-only='yes' id='3512e4c2' />
    <function-type size-in-bits='64' id='372c10fc'>
      <parameter type-id='eaa32e2f' />
      <parameter type-id='b59d7dce' />
      <parameter type-id='b59d7dce' />
      <return type-id='eaa32e2f' />
    </function-type>
    <typedef-decl name='canon_token' type-id='9c313c2d' id='3f105d7d' />
    <class-decl name='canon_context_options' size-in-bits='384' is-struct='yes' visibility='default' id='410c5321'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='allocator' type-id='0fa380dd' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='max_devices' type-id='9c313c2d' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='max_device_memos' type-id='9c313c2d' visibility='default' />
      </data-member>
    </class-decl>
    <typedef-decl name='canon_bytes' type-id='3410c6c4' id='4499d013' />
    <type-decl name='void' id='48b5725f' />
    <pointer-type-def type-id='85e97dab' size-in-bits='64' id='4f909213' />
    <qualified-type-def type-id='8a9ab591' const='yes' id='5239ae61' />
    <pointer-type-def type-id='766333d7' size-in-bits='64' id='5b2ad747' />
    <pointer-type-def type-id='a57637ce' size-in-bits='64' id='5d19fbec' />
    <pointer-type-def type-id='eaa32e2f' size-in-bits='64' id='63e171df' />
    <pointer-type-def type-id='1d71903a' size-in-bits='64' id='69c5c930' />
    <qualified-type-def type-id='d51a4272' const='yes' id='6bb13562' />
    <pointer-type-def type-id='cd17fadb' size-in-bits='64' id='6c08d897' />
    <qualified-type-def type-id='0c86f59e' const='yes' id='7114518e' />
    <pointer-type-def type-id='372c10fc' size-in-bits='64' id='71b26e6e' />
    <qualified-type-def type-id='cf185ea7' const='yes' id='766333d7' />
    <typedef-decl name='canon_status' type-id='d1ab22a6' id='7759ad8a' />
    <pointer-type-def type-id='9b45d938' size-in-bits='64' id='80f4b756' />
    <typedef-decl name='canon_context' type-id='8e0ed43c' id='8359a27b' />
    <qualified-type-def type-id='8359a27b' const='yes' id='85e97dab' />
    <typedef-decl name='__uint64_t' type-id='f0981eeb' id='8910171f' />
    <typedef-decl name='canon_string' type-id='beb0c2f8' id='8a9ab591' />
    <class-decl name='canon_context' is-struct='yes' visibility='default' id='8e0ed43c' is-declaration-only='yes'>
      </class-decl>
    <qualified-type-def type-id='a84c031d' const='yes' id='9b45d938' />
    <typedef-decl name='uint64_t' type-id='8910171f' id='9c313c2d' />
    <type-decl name='unnamed-enum-underlying-type-32' is-anonymous='yes' size-in-bits='32' alignment-in-bits='32' id='9cac1fee' />
    <pointer-type-def type-id='8a9ab591' size-in-bits='64' id='a57637ce' />
    <pointer-type-def type-id='7114518e' size-in-bits='64' id='a6fc852c' />
    <type-decl name='char' size-in-bits='8' id='a84c031d' />
    <qualified-type-def type-id='fed107d5' const='yes' id='a90102c5' />
    <typedef-decl name='size_t' type-id='f0981eeb' id='b59d7dce' />
    <pointer-type-def type-id='0053b519' size-in-bits='64' id='b6c63f49' />
    <pointer-type-def type-id='5239ae61' size-in-bits='64' id='bbcd6011' />
    <class-decl name='canon_string' is-struct='yes' visibility='default' id='beb0c2f8' is-declaration-only='yes'>
      </class-decl>
    <function-type size-in-bits='64' id='c039af2e'>
      <parameter type-id='eaa32e2f' />
      <parameter type-id='eaa32e2f' />
      <return type-id='48b5725f' />
    </function-type>
    <type-decl name='bool' size-in-bits='8' id='c894953d' />
    <function-type size-in-bits='64' id='cd17fadb'>
      <parameter type-id='eaa32e2f' />
      <parameter type-id='a57637ce' />
      <parameter type-id='eaa32e2f' />
      <return type-id='c894953d' />
    </function-type>
    <typedef-decl name='canon_map_options' type-id='efabaf04' id='cf185ea7' />
    <pointer-type-def type-id='6bb13562' size-in-bits='64' id='cff6e058' />
    <class-decl name='canon_allocator' size-in-bits='192' is-struct='yes' visibility='default' id='d02435d2'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='allocate' type-id='71b26e6e' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='free' type-id='25b36430' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='user' type-id='eaa32e2f' visibility='default' />
      </data-member>
    </class-decl>
    <enum-decl name='canon_status' id='d1ab22a6'>
      <underlying-type type-id='9cac1fee' />
      <enumerator name='CANON_OK' value='0' />
      <enumerator name='CANON_NO_MEMORY' value='1' />
      <enumerator name='CANON_INVALID_ARGUMENT' value='2' />
      <enumerator name='CANON_NOT_FOUND' value='3' />
      <enumerator name='CANON_EXISTS' value='4' />
      <enumerator name='CANON_CONFLICT' value='5' />
      <enumerator name='CANON_BUSY' value='6' />
      <enumerator name='CANON_TIMED_OUT' value='7' />
      <enumerator name='CANON_CYCLE' value='8' />
      <enumerator name='CANON_BUILD_FAILED' value='9' />
      <enumerator name='CANON_LIMIT' value='10' />
      <enumerator name='CANON_MALFORMED' value='11' />
      <enumerator name='CANON_UNSUPPORTED' value='12' />
      <enumerator name='CANON_IO_ERROR' value='13' />
    </enum-decl>
    <class-decl name='canon_map' is-struct='yes' visibility='default' id='d43bb971' is-declaration-only='yes'>
      </class-decl>
    <typedef-decl name='canon_context_options' type-id='410c5321' id='d51a4272' />
    <pointer-type-def type-id='c039af2e' size-in-bits='64' id='debb4ee8' />
    <pointer-type-def type-id='48b5725f' size-in-bits='64' id='eaa32e2f' />
    <pointer-type-def type-id='fed107d5' size-in-bits='64' id='ee7777e0' />
    <function-type size-in-bits='64' id='ef09b006'>
      <parameter type-id='eaa32e2f' />
      <parameter type-id='eaa32e2f' />
      <parameter type-id='b59d7dce' />
      <parameter type-id='b59d7dce' />
      <return type-id='48b5725f' />
    </function-type>
    <class-decl name='canon_map_options' size-in-bits='192' is-struct='yes' visibility='default' id='efabaf04'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='destroy' type-id='debb4ee8' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='user' type-id='eaa32e2f' visibility='default' />
      </data-member>
    </class-decl>
    <type-decl name='unsigned long int' size-in-bits='64' id='f0981eeb' />
    <pointer-type-def type-id='a90102c5' size-in-bits='64' id='fb979e3d' />
    <typedef-decl name='canon_ref' type-id='3512e4c2' id='fed107d5' />
    <function-decl name='canon_context_allocator_name' mangled-name='canon_context_allocator_name' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='canon_context_allocator_name'>
      <parameter type-id='4f909213' />
      <return type-id='80f4b756' />
    </function-decl>
    <function-decl name='canon_context_create' mangled-name='canon_context_create' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='canon_context_create'>
      <parameter type-id='cff6e058' />
      <parameter type-id='69c5c930' />
      <return type-id='7759ad8a' />
    </function-decl>
    <function-decl name='canon_context_destroy' mangled-name='canon_context_destroy' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='canon_context_destroy'>
      <parameter type-id='1d71903a' />
      <return type-id='7759ad8a' />
    </function-decl>
    <function-decl name='canon_context_trim' mangled-name='canon_context_trim' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='canon_context_trim'>
      <parameter type-id='1d71903a' />
      <return type-id='7759ad8a' />
    </function-decl>
    <function-decl name='canon_intern' mangled-name='canon_intern' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='canon_intern'>
      <parameter type-id='1d71903a' />
      <parameter type-id='4499d013' />
      <parameter type-id='5d19fbec' />
      <return type-id='7759ad8a' />
    </function-decl>
    <function-decl name='canon_map_acquire' mangled-name='canon_map_acquire' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='canon_map_acquire'>
      <parameter type-id='a6fc852c' />
      <parameter type-id='bbcd6011' />
      <parameter type-id='301192fe' />
      <return type-id='7759ad8a' />
    </function-decl>
    <function-decl name='canon_map_compare_swap' mangled-name='canon_map_compare_swap' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='canon_map_compare_swap'>
      <parameter type-id='0053b519' />
      <parameter type-id='a57637ce' />
      <parameter type-id='eaa32e2f' />
      <parameter type-id='eaa32e2f' />
      <return type-id='7759ad8a' />
    </function-decl>
    <function-decl name='canon_map_count' mangled-name='canon_map_count' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='canon_map_count'>
      <parameter type-id='a6fc852c' />
      <return type-id='b59d7dce' />
    </function-decl>
    <function-decl name='canon_map_create' mangled-name='canon_map_create' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='canon_map_create'>
      <parameter type-id='1d71903a' />
      <parameter type-id='5b2ad747' />
      <parameter type-id='b6c63f49' />
      <return type-id='7759ad8a' />
    </function-decl>
    <function-decl name='canon_map_destroy' mangled-name='canon_map_destroy' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='canon_map_destroy'>
      <parameter type-id='0053b519' />
      <return type-id='7759ad8a' />
    </function-decl>
    <function-decl name='canon_map_each' mangled-name='canon_map_each' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='canon_map_each'>
      <parameter type-id='a6fc852c' />
      <parameter type-id='2eea0003' />
      <parameter type-id='eaa32e2f' />
      <return type-id='7759ad8a' />
    </function-decl>
    <function-decl name='canon_map_get' mangled-name='canon_map_get' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='canon_map_get'>
      <parameter type-id='a6fc852c' />
      <parameter type-id='bbcd6011' />
      <parameter type-id='63e171df' />
      <return type-id='7759ad8a' />
    </function-decl>
    <function-decl name='canon_map_insert' mangled-name='canon_map_insert' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='canon_map_insert'>
      <parameter type-id='0053b519' />
      <parameter type-id='a57637ce' />
      <parameter type-id='eaa32e2f' />
      <return type-id='7759ad8a' />
    </function-decl>
    <function-decl name='canon_map_put' mangled-name='canon_map_put' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='canon_map_put'>
      <parameter type-id='0053b519' />
      <parameter type-id='a57637ce' />
      <parameter type-id='eaa32e2f' />
      <return type-id='7759ad8a' />
    </function-decl>
    <function-decl name='canon_map_remove' mangled-name='canon_map_remove' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='canon_map_remove'>
      <parameter type-id='0053b519' />
      <parameter type-id='a57637ce' />
      <parameter type-id='63e171df' />
      <return type-id='7759ad8a' />
    </function-decl>
    <function-decl name='canon_map_trim' mangled-name='canon_map_trim' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='canon_map_trim'>
      <parameter type-id='0053b519' />
      <return type-id='7759ad8a' />
    </function-decl>
    <function-decl name='canon_ref_duplicate' mangled-name='canon_ref_duplicate' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='canon_ref_duplicate'>
      <parameter type-id='fb979e3d' />
      <return type-id='ee7777e0' />
    </function-decl>
    <function-decl name='canon_ref_release' mangled-name='canon_ref_release' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='canon_ref_release'>
      <parameter type-id='ee7777e0' />
      <return type-id='48b5725f' />
    </function-decl>
    <function-decl name='canon_ref_value' mangled-name='canon_ref_value' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='canon_ref_value'>
      <parameter type-id='fb979e3d' />
      <return type-id='eaa32e2f' />
    </function-decl>
    <function-decl name='canon_status_text' mangled-name='canon_status_text' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='canon_status_text'>
      <parameter type-id='7759ad8a' />
      <return type-id='80f4b756' />
    </function-decl>
    <function-decl name='canon_string_bytes' mangled-name='canon_string_bytes' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='canon_string_bytes'>
      <parameter type-id='bbcd6011' />
      <return type-id='4499d013' />
    </function-decl>
    <function-decl name='canon_string_count' mangled-name='canon_string_count' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='canon_string_count'>
      <parameter type-id='4f909213' />
      <return type-id='b59d7dce' />
    </function-decl>
    <function-decl name='canon_string_find' mangled-name='canon_string_find' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='canon_string_find'>
      <parameter type-id='1d71903a' />
      <parameter type-id='4499d013' />
      <parameter type-id='301192fe' />
      <return type-id='7759ad8a' />
    </function-decl>
    <function-decl name='canon_string_release' mangled-name='canon_string_release' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='canon_string_release'>
      <parameter type-id='a57637ce' />
      <return type-id='48b5725f' />
    </function-decl>
    <function-decl name='canon_string_retain' mangled-name='canon_string_retain' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='canon_string_retain'>
      <parameter type-id='a57637ce' />
      <return type-id='a57637ce' />
    </function-decl>
    <function-decl name='canon_text' mangled-name='canon_text' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='canon_text'>
      <parameter type-id='80f4b756' />
      <return type-id='4499d013' />
    </function-decl>
    <function-decl name='canon_token_new' mangled-name='canon_token_new' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='canon_token_new'>
      <return type-id='3f105d7d' />
    </function-decl>
    <function-decl name='canon_version' mangled-name='canon_version' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='canon_version'>
      <return type-id='80f4b756' />
    </function-decl>
  </abi-instr>
</abi-corpus>
