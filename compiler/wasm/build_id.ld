build_id_note = ADDR(.note.gnu.build-id);
