# Students in schools, with an effect that varies between schools
_target_: simstudy.dgps.schools.Schools
school_size: 50
