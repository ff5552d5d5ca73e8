/* Linux maps a program's code in large blocks, so code that is used together is kept together.
   That spares a run the pages of what it never calls, and a keeper the pages of the run. */
SECTIONS {
  .text.other_interfaces : {
    *(.text.*baton_acp* .text.*agent_client_protocol* .text.*serde_with* .text.*futures_concurrency*)
    *(.text.*baton_web* .text.*axum* .text.*matchit* .text.*maud* .text.*similar* .text.*pulldown_cmark*)
    *(.text.*rustyline* .text.*baton*4chat* .text.*baton*4demo* .text.*baton_scripted* .text.*clap_complete*)
    *(.text.*baton_mcp* .text.*rmcp*)
  }
  .text.tls : {
    *(.text.*rustls* .text.*webpki* .text._ZN4ring* .text.*ring..* .text._ZN2h2* .text.*h2..*)
    *libring-*:*(.text .text.*)
  }
  .text.search : { *(.text.*regex_* .text.*aho_corasick* .text.*grep_* .text.*globset* .text._ZN6ignore*) }
  .text.reading_back : { *(.text.*serde..private* .text._ZN5serde7private* .text.*encoding_rs*7variant*) }
  .text.keeper : {
    *crt1.o(.text)
    *(.text.main .text._ZN5baton4main* .text.*baton_commands* .text.*baton_sandbox* .text.*landlock* .text.*postcard*)
    *(.text.*signal_hook* .text.*rustix* .text._ZN3std* .text.*std..* .text._R*)
    *(.text._ZN5alloc3vec* .text._ZN5alloc7raw_vec* .text._ZN4core4iter* .text.*core..slice..cmp* .text.*alloc..vec..*Clone*)
  }
} INSERT AFTER .text;
